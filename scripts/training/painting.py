"""Paints gloves on bare hands, and spoils pictures as a workshop does."""

import math
from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor
from torch.nn import functional

_FINGERS = [(base + i, base + i + 1) for base in (1, 5, 9, 13, 17) for i in range(3)]
_PALM = [(0, 1), (0, 5), (0, 9), (0, 13), (0, 17), (5, 17), (2, 5), (1, 17)]
_GLOVE_COLOURS = [
    *((0.1, 0.3, 0.8), (0.35, 0.6, 0.9), (0.4, 0.3, 0.75), (0.08, 0.08, 0.09), (0.15, 0.15, 0.17)),
    *((0.9, 0.9, 0.88), (0.85, 0.85, 0.9), (0.5, 0.5, 0.52), (0.9, 0.75, 0.15), (0.95, 0.45, 0.1)),
    *((0.8, 0.8, 0.75), (0.85, 0.8, 0.65), (0.7, 0.72, 0.8), (0.9, 0.4, 0.6), (0.3, 0.25, 0.2)),
    *((0.75, 0.1, 0.1), (0.2, 0.6, 0.3), (0.7, 0.55, 0.3), (0.7, 0.9, 0.15), (0.1, 0.15, 0.35)),
]


def uniform(like: Tensor, low: float, high: float, *shape: int) -> Tensor:
    """One value for each picture of the batch, by default shaped to multiply it."""
    return low + (high - low) * torch.rand(len(like), *(shape or (1, 1, 1)), device=like.device)


def chance(like: Tensor, share: float) -> Tensor:
    return (uniform(like, 0, 1) < share).float()


def sometimes(
    share: float, effect: Callable[..., Tensor], pictures: Tensor, *extras: Tensor
) -> Tensor:
    """Apply an effect to a random share of the pictures, each with its own row of the extras."""
    count = math.ceil(share * len(pictures))
    some = torch.randperm(len(pictures), device=pictures.device)[:count]
    return pictures.index_copy(0, some, effect(*(each[some] for each in (pictures, *extras))))


def blur(pictures: Tensor, side_px: int) -> Tensor:
    return functional.avg_pool2d(pictures, side_px, 1, side_px // 2, count_include_pad=False)


def field(like: Tensor, cells: int, channels: int = 1) -> Tensor:
    noise = torch.randn(len(like), channels, cells, cells, device=like.device)
    return functional.interpolate(noise, like.shape[-2:], mode="bilinear")


def toned(pictures: Tensor, tones: Tensor) -> Tensor:
    """1 and 2 tint like skin, from the grey or the brightest channel; 3 also lifts the darks."""
    grey, tones = pictures.mean(1, keepdim=True), tones.view(-1, 1, 1, 1)
    grey = torch.where(tones == 2, pictures.amax(1, keepdim=True), grey)
    grey = torch.where(tones == 3, blur(grey, 5).sqrt(), grey)
    return torch.where(
        tones > 0,
        (grey * pictures.new_tensor([1.05, 0.76, 0.62]).view(3, 1, 1)).clamp(0, 1),
        pictures,
    )


def patterned(pictures: Tensor) -> Tensor:
    """Make more pictures without hands out of these: mixed, printed and in other colours."""

    def mixed(some: Tensor) -> Tensor:
        return torch.where(field(some, 6) > 0.3, some.roll(1, 0).flip(3), some)

    def printed(cells: int, some: Tensor) -> Tensor:
        lines = torch.sin(field(some, cells) * uniform(some, 1, 9))
        return torch.where(lines > uniform(some, 0, 0.95), any_colour(some), some)

    pictures = sometimes(0.2, mixed, pictures)
    for cells in (5, 12, 30):
        pictures = sometimes(0.07, partial(printed, cells), pictures)
    return sometimes(0.3, recoloured, pictures)


def recoloured(pictures: Tensor) -> Tensor:
    """Show pictures in false colours. There a hand keeps its true shape, which no paint does."""
    mix = uniform(pictures, -1.5, 1.5, 3, 3)
    mix = mix - mix.mean(2, keepdim=True) + 1 / 3  # grey stays grey
    false = torch.einsum("nij,njyx->niyx", mix, pictures).clamp(0, 1)
    return torch.lerp(false, 1 - false, chance(pictures, 0.25))


def places_px(pictures: Tensor) -> tuple[Tensor, Tensor]:
    axis = torch.arange(pictures.shape[-1], device=pictures.device) + 0.5
    return axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1)


def _distance_px(pictures: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """From the nearest of these bones."""
    x, y = places_px(pictures)
    (ax, ay), (dx, dy) = (p[..., None, None].unbind(2) for p in (starts, ends - starts))
    along = (((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy + 1e-3)).clamp(0, 1)
    return torch.hypot(x - ax - along * dx, y - ay - along * dy).amin(1, keepdim=True)


def hold_thing(pictures: Tensor, points_px: Tensor, grounds: Tensor) -> Tensor:
    """Lay a tool, a part or a cable across each hand."""
    size_px = (points_px.amax(1) - points_px.amin(1)).amax(1).view(-1, 1, 1, 1)
    start = points_px.mean(1, keepdim=True) + size_px[:, 0] * uniform(pictures, -0.3, 0.3, 1, 2)
    end = start + size_px[:, 0] * uniform(pictures, -1.2, 1.2, 1, 2)
    width = 0.01 + uniform(pictures, 0, 0.03) + uniform(pictures, 0, 0.16) * chance(pictures, 0.5)
    radius_px = size_px * width * (1 + 0.25 * field(pictures, 8))
    depth = _distance_px(pictures, start, end) / radius_px.clamp(min=0.3)
    thing = grounds.roll(1, 0).lerp(any_colour(pictures), uniform(pictures, 0, 2).clamp(max=1))
    thing = thing * (1 - 0.4 * depth.clamp(max=1) ** 2)
    return torch.lerp(pictures, thing, blur((depth < 1).float(), 3))


def silhouettes(pictures: Tensor, points_px: Tensor) -> Tensor:
    """Return 1 on each hand and its forearm, fading to 0 around them."""
    starts, ends = (points_px[:, list(ends)] for ends in zip(*_FINGERS, *_PALM, strict=True))
    wrist, up = points_px[:, :1], points_px[:, 9:10] - points_px[:, :1]
    size_px = (points_px.amax(1) - points_px.amin(1)).amax(1).view(-1, 1, 1, 1).clamp(min=1)
    hand = _distance_px(pictures, starts, ends) / size_px
    arm = _distance_px(pictures, wrist + up / 2, wrist - 4 * up) / size_px - 0.08
    return ((uniform(pictures, 0.07, 0.13) - hand.minimum(arm)) / 0.03).clamp(0, 1)


def paint_scraps(pictures: Tensor, cloths: Tensor, grounds: Tensor) -> Tensor:
    """Paint glove stuff in shapes that are no hand, so that the paint alone proves nothing."""
    side = pictures.shape[-1]
    places = uniform(pictures, 0.2 * side, 0.8 * side, 2, 2)
    along = uniform(pictures, 0, 1, 21, 1)
    along[:, 0], along[:, 9] = 0, 1
    points_px = torch.lerp(places[:, :1], places[:, 1:], along)
    return paint_gloves(pictures, points_px, cloths, grounds, chance(pictures, 0.3))


def paint_gloves(
    pictures: Tensor, points_px: Tensor, cloths: Tensor, grounds: Tensor, pasted: Tensor
) -> Tensor:
    """Paint a knit, latex, leather or coated glove, with thicker fingers and a cuff.

    Where `pasted` is 1 rather than 0, the glove is also put on that picture's ground.
    """
    side, (x, y) = pictures.shape[-1], places_px(pictures)
    up = points_px[:, 9] - points_px[:, 0]
    width = (points_px[:, 5] - points_px[:, 17]).norm(dim=1)
    palm_px = torch.maximum(up.norm(dim=1), 1.4 * width).view(-1, 1, 1, 1).clamp(min=1)

    def distance(starts: Tensor, ends: Tensor) -> Tensor:
        return _distance_px(pictures, starts, ends) / palm_px

    fingers, palm = (
        distance(*(points_px[:, list(ends)] for ends in zip(*bones, strict=True)))
        for bones in (_FINGERS, _PALM)
    )
    wrist = points_px[:, :1]
    cuff = distance(wrist, wrist - up[:, None] * uniform(up, 0.05, 1.2, 1, 1))
    thick = uniform(pictures, 0.085, 0.15)
    depth = torch.minimum(
        fingers / thick, torch.minimum(palm / (thick + 0.07), cuff / (thick + 0.18))
    )
    core = (depth < 0.5).float()
    skin = (pictures * core).sum((2, 3), keepdim=True) / (core.sum((2, 3), keepdim=True) + 1)
    hue, skin_hue = (p / (p.sum(1, keepdim=True) + 0.05) for p in (pictures, skin))
    like_skin = ((hue - skin_hue).abs().sum(1, keepdim=True) < 0.09).float()
    # A thin glove follows the skin; a thick one has an outline of its own.
    outline = depth < 1 - 0.35 * chance(pictures, 0.35)
    mask = blur(torch.maximum(outline.float(), like_skin * (depth < 1.7) * (1 - pasted)), 3)
    arm = distance(wrist, wrist - 4 * up[:, None]) < thick + 0.2
    around = depth < uniform(pictures, 6, 20) + 2 * field(pictures, 5)
    behind = blur((around & ~arm) * pasted, 3)

    # The hand's own shading shows which finger is in front; a glove hides its finer lines.
    light = pictures.mean(1, keepdim=True) / (skin.mean(1, keepdim=True) + 0.02)
    light = torch.lerp(light, blur(light, 7), uniform(pictures, 0, 1.3).clamp(max=1))
    light = torch.lerp(
        0.8 * torch.ones_like(light),
        light.clamp(0.15, 1.6),
        blur(torch.maximum(like_skin, core), 5),
    )
    light = light ** uniform(pictures, 0.4, 1.4) * (
        1 - uniform(pictures, 0, 0.4) * depth.clamp(max=1) ** 3
    )
    forward = (
        (x - wrist[..., :1, None]) * up[:, 0].view(-1, 1, 1, 1)
        + (y - wrist[..., 1:, None]) * up[:, 1].view(-1, 1, 1, 1)
    ) / palm_px**2
    wavy = forward + 0.12 * field(pictures, 12)
    coated = (
        (wavy > uniform(pictures, 0.2, 1.5)) | ((depth > 0.6) * chance(pictures, 0.3) > 0)
    ) * chance(pictures, 0.4)
    colour = torch.lerp(any_colour(pictures), any_colour(pictures), coated)
    colour = torch.lerp(
        colour,
        any_colour(pictures),
        (forward < uniform(pictures, -0.5, 0.05)) * chance(pictures, 0.4),
    )
    padded = (field(pictures, 18) > uniform(pictures, 0.3, 1.3)) * chance(pictures, 0.25)
    colour = torch.lerp(colour, any_colour(pictures), padded)
    cloth = torch.lerp(cloths, grounds.roll(2, 0), chance(pictures, 0.25))
    colour = torch.lerp(
        colour, cloth, uniform(pictures, 0.4, 1.3).clamp(max=1) * chance(cloth, 0.25)
    )
    turn, pitch_px = uniform(pictures, 0, math.pi), uniform(pictures, 2.2, 7)
    knit = torch.sin((x * turn.cos() + y * turn.sin()) * 2 * math.pi / pitch_px)
    grain = sum(
        pattern * uniform(pictures, 0, most) * chance(pictures, 0.4)
        for pattern, most in (
            (knit, 0.25),
            (field(pictures, side // 2), 0.45),
            (field(pictures, side // 7), 0.25),
            (-(-8 * (field(pictures, 20) + 3 * field(pictures, 6)) ** 2).exp(), 0.6),  # creases
        )
    )
    shine = (light + 0.25 * field(pictures, 24) - 1.15).clamp(min=0) * uniform(pictures, 0, 0.9)
    glove = (colour * light * (1 + grain * (1 - 0.7 * coated)) + shine).clamp(0, 1)
    return torch.lerp(torch.lerp(pictures, grounds, behind), glove, mask)


def smeared(pictures: Tensor, points_px: Tensor) -> Tensor:
    """Blur each hand as if it moved fast, and leave what is behind it sharp."""
    size_px = (points_px.amax(1) - points_px.amin(1)).amax(1).view(-1, 1, 1, 1)
    x, y = places_px(pictures)
    middle_px = points_px.mean(1)[..., None, None]
    away = torch.hypot(x - middle_px[:, :1], y - middle_px[:, 1:]) / size_px.clamp(min=1)
    side_px = pictures.shape[-1]
    places = torch.stack(torch.broadcast_tensors(x[0], y[0]), -1)
    sweep_px = size_px * uniform(pictures, -0.14, 0.14, 1, 1, 2)
    streaked = pictures
    for part in (1 / 2, 1 / 4, 1 / 8):  # each pass doubles the copies
        grids = ((places + sign * part * sweep_px) * 2 / side_px - 1 for sign in (-1, 1))
        one, other = (
            functional.grid_sample(streaked, g, "bilinear", "border", False) for g in grids
        )
        streaked = (one + other) / 2
    return torch.lerp(pictures, streaked, (4 - 4 * away).clamp(0, 1))


def spoil(pictures: Tensor, streak_px: int) -> Tensor:
    """Make some pictures grey, tinted, dim, backlit, blurred, noisy or projected on."""

    def grey(some: Tensor) -> Tensor:
        return some.mean(1, keepdim=True).expand_as(some)

    def tinted(some: Tensor) -> Tensor:
        return (some * (1 + uniform(some, -0.25, 0.25, 3, 1, 1))).clamp(0, 1)

    def projected_on(some: Tensor) -> Tensor:
        return (some * (1 + 0.3 * field(some, 7, 3)).clamp(min=0.1)).clamp(0, 1)

    def contrasted(some: Tensor) -> Tensor:
        return some.clamp(0, 1) ** uniform(some, -0.5, 0.8).exp()

    def streaked(shape: tuple[int, int], some: Tensor) -> Tensor:
        margin = shape[0] // 2, shape[1] // 2
        return functional.avg_pool2d(some, shape, 1, margin, count_include_pad=False)

    def dimmed(some: Tensor) -> Tensor:
        return some * uniform(some, -2.4, 0.4).exp()

    def noisy(some: Tensor) -> Tensor:
        level = uniform(some, 0, 0.04) * some.mean((1, 2, 3), keepdim=True).clamp(min=0).sqrt()
        return some + torch.randn_like(some) * level

    effects: list[tuple[float, Callable[[Tensor], Tensor]]] = [
        (0.08, grey),
        (0.35, tinted),
        (0.07, projected_on),
        (0.28, contrasted),
        (0.1, partial(streaked, (5, 5))),
        (0.05, partial(streaked, (1, 2 * streak_px + 1))),
        (0.05, partial(streaked, (2 * streak_px + 1, 1))),
        (0.2, dimmed),
        (0.28, noisy),
    ]
    for share, effect in effects:
        pictures = sometimes(share, effect, pictures)
    return (pictures.clamp(0, 1) * 255).round() / 255


@cache
def _palette(device: torch.device) -> Tensor:
    return torch.tensor(_GLOVE_COLOURS, device=device)


def any_colour(like: Tensor) -> Tensor:
    usual = _palette(like.device)[
        torch.randint(len(_GLOVE_COLOURS), (len(like),), device=like.device)
    ]
    usual = usual.view(-1, 3, 1, 1) * uniform(like, 0.6, 1.1) + uniform(like, -0.04, 0.04, 3, 1, 1)
    return torch.lerp(usual, uniform(like, 0, 1, 3, 1, 1), chance(like, 0.15)).clamp(0.02, 1)
