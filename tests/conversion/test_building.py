"""`handtracker models`, with a loopback server in the place of Luxonis's service."""

import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import onnx
import pytest
from onnx.parser import parse_model

from handtracker.cli.main import main
from handtracker.conversion import building, myriad, originals
from handtracker.errors import HandTrackerError
from handtracker.inference import catalogue
from tests.support.blobs import palm_128, shipped, with_shaves

HEADER = '<ir_version: 7, opset_import: ["": 11]> net (float[1,3,8,8] image) => (float[1,3,8,8] y)'
BRANCHING = """{
    yes = Constant <value = bool {1}> ()
    y = If (yes) <then_branch = a () => (float[1,3,8,8] p) { p = Relu (image) },
                  else_branch = b () => (float[1,3,8,8] q) { q = Neg (image) }>
}"""


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.requestline, body))
        if self.server.reply is None:
            self.server.finished.wait()
            return
        status, content = self.server.reply
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_CONNECT(self):
        self.server.requests.append((self.requestline, b""))
        self.send_error(403)

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.requests, server.finished = [], threading.Event()
        server.reply = (200, shipped("palm_lite"))
        server.url = f"http://127.0.0.1:{server.server_port}"
        # It is the proxy too, so a request for any other host ends here, and is seen.
        for scheme in ("http", "https"):
            monkeypatch.setenv(f"{scheme}_proxy", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def build(tmp_path, capsys, service):
    """Builds a small model online. Returns the exit code and the error."""

    def run(*options, nodes="{ y = Relu (image) }"):
        model = tmp_path / "my.model=v2.onnx"  # a name that blobconverter refuses
        onnx.save(parse_model(HEADER + nodes), model)
        online = ["--online", "--url", service.url, "-o", str(tmp_path / "out")]
        return main(["models", "build", str(model), *online, *options]), capsys.readouterr().err

    return run


def test_the_service_alone_is_asked_and_bakes_nothing_in(build, service, tmp_path):
    service.reply = (200, with_shaves(shipped("palm_lite"), 6))
    assert build("--shaves", "6") == (0, "")
    [(request, body)] = service.requests
    assert request.startswith("POST /compile?version=2021.4&no_cache=True")
    assert b'"myriad_shaves"\r\n\r\n6' in body and b"-ip U8" in body
    assert b"mean_values" not in body and b"scale_values" not in body
    assert catalogue.read_checked(tmp_path / "out/my.model=v2.blob") == service.reply[1]


def test_a_changed_model_is_never_answered_from_a_cache(build, service, tmp_path):
    build()
    service.reply = (200, shipped("palm_full"))
    build(nodes="{ y = Sigmoid (image) }")
    assert (tmp_path / "out/my.model=v2.blob").read_bytes() == shipped("palm_full")


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ((200, b"<html>Log in to the guest network</html>"), "not a whole Myriad X blob"),
        ((200, with_shaves(shipped("palm_lite"), 8)), "for 8 SHAVEs, not 4"),
        ((400, b'{"message": "Out of memory"}'), "Out of memory"),
        ((503, b""), "503"),
    ],
    ids=["page", "shaves", "refusal", "down"],
)
def test_a_bad_reply_is_one_line_and_keeps_the_old_blob(build, service, tmp_path, reply, complaint):
    old = catalogue.store(tmp_path / "out", "my.model=v2.blob", b"old")
    service.reply = reply
    code, error = build()
    assert code == 1 and complaint in error and error.count("\n") == 1
    assert catalogue.read_checked(old) == b"old"


def test_a_silent_service_times_out(build, service):
    service.reply = None
    code, error = build("--timeout", "1")
    assert code == 1 and "no result within 1 s" in error


def test_the_wrong_network_is_not_stored_under_our_name(service, tmp_path):
    compiler, model = myriad.online_compiler(100, service.url), parse_model(HEADER + "{}")
    with pytest.raises(HandTrackerError, match="of kind palm"):
        building.build(compiler, model, "landmark_lite", 4, tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_operator_that_the_compiler_lacks_is_named_before_compiling(build, service):
    code, error = build(nodes=BRANCHING)
    assert code == 2 and "(If)" in error
    assert not service.requests


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--shaves", "17"], "choose 1 to 16"),
        (["--url", "http://127.0.0.1"], "add --online"),
        (["palm_heavy"], "or one of palm_lite"),
        (["junk.onnx"], "not a whole ONNX model"),
        (["--wheel", "junk.onnx"], "does not hold Google's networks"),
        (["--wheel", "absent.whl"], "does not exist"),
        (["--wheel", "altered.whl"], "has the wrong hash"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, monkeypatch, capsys, arguments, complaint):
    monkeypatch.chdir(tmp_path)
    Path("junk.onnx").write_text("Not found")
    with zipfile.ZipFile("altered.whl", "w") as wheel:
        for name in originals.HASHES:
            wheel.writestr(f"mediapipe/modules/{name}.tflite", "altered")
    assert main(["models", "build", "-o", "out", *arguments]) == 2
    assert complaint in capsys.readouterr().err


def test_check_lists_every_file_and_fails_on_a_bad_one(tmp_path, capsys):
    (tmp_path / "palm_lite.blob").write_bytes(palm_128())
    (tmp_path / "landmark_lite.onnx").write_text("Not found")
    assert main(["models", "check", "--models-dir", str(tmp_path)]) == 2
    states = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert len(states) == len(catalogue.MODEL_NAMES) + len(catalogue.BLOB_NAMES)
    assert [state for state in states if state != "ok"] == ["FAILED", "unverified"]
