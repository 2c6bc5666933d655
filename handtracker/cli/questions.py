"""Yes-or-no questions in the terminal."""


def ask(question: str) -> bool:
    """Only a yes is a yes: the end of the input is a no."""
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False
