import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from rule_run import write_rule_run

import otsuseg
from otsuseg.datasets.drawn import draw_cell
from otsuseg.errors import OtsusegError, UsageError
from otsuseg.explanations.rewording import LanguageModel
from otsuseg.images import write_png

CLASSES = ("Parasitized", "Uninfected")
PLAIN = (
    "The model calls this cell Parasitized. The probability of infection is 97.0%, against a "
    "threshold of 50%. Otsu segmentation finds 1 stained region, covering 4.2% of the cell towards "
    "the upper left."
)
FAITHFUL = (
    "This cell looks infected: the chance of infection is 97 percent, and the cut-off is 50%. It "
    "has one stained patch, taking up 4.2% of it, at the top left."
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, json.dumps({"data": [{"id": "tiny"}]}))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append((self.path, str(self.headers), body))
        self.answer(*self.server.reply(json.loads(body)["messages"][-1]["content"]))

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def saying(text, finish_reason="stop"):
    choice = {"message": {"content": text}, "finish_reason": finish_reason}
    return 200, json.dumps({"choices": [choice]})


@pytest.fixture
def mock():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/chat/completions"])
def test_a_faithful_wording_is_kept(mock, ending):
    mock.reply = lambda text: saying(FAITHFUL)
    assert LanguageModel(mock.url + ending).reword(PLAIN, classes=CLASSES) == FAITHFUL
    path, _, body = mock.requests[0]
    assert (path, json.loads(body)["model"]) == ("/v1/chat/completions", "tiny")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("97 percent", "79 percent"),
        ("97 percent, and the cut-off is 50%", "50 percent, and the cut-off is 97%"),
        ("4.2%", "4.2 microns"),
        (", taking up 4.2% of it,", ""),
        ("one stained", "two stained"),
        ("infected", "uninfected"),
        ("infected", "healthy"),
        ("looks infected", "is not infected"),
        ("looks infected", "isn't infected"),
        ("looks infected", "is unlikely to be infected"),
        ("looks infected", "was examined"),
        ("top left", "bottom left"),
        ("left.", "left. It is Plasmodium falciparum."),
        ("left.", "left." + " So it goes." * 30),
        (FAITHFUL, ""),
    ],
)
def test_a_changed_fact_is_refused(mock, old, new):
    mock.reply = lambda text: saying(FAITHFUL.replace(old, new))
    with pytest.raises(OtsusegError, match=r"changed|too long|empty"):
        LanguageModel(mock.url).reword(PLAIN, classes=CLASSES)


@pytest.mark.parametrize(
    "reply",
    [(500, ""), (302, ""), (200, "<html>"), (200, "[]"), saying(None), saying(FAITHFUL, "length")],
)
def test_a_failed_call_is_an_error(mock, reply):
    mock.reply = lambda text: reply
    with pytest.raises(OtsusegError):
        LanguageModel(mock.url).reword(PLAIN, classes=CLASSES)


def thinking(mock, how):
    """A model that thinks for 1,000 tokens, whatever it is told."""
    finished = json.loads(mock.requests[-1][2])["max_tokens"] > 1000
    answer, thought = FAITHFUL * finished, "Is it 79 percent, or not?"
    message = {
        "ollama": {"content": answer, "reasoning": thought},
        "llama.cpp": {"content": answer or None, "reasoning_content": thought},
        "inline": {"content": f"<think>\n{thought}" + f"</think>\n\n{answer}" * finished},
    }[how]
    choice = {"message": message, "finish_reason": "stop" if finished else "length"}
    return 200, json.dumps({"choices": [choice]})


@pytest.mark.parametrize("how", ["ollama", "llama.cpp", "inline"])
def test_a_model_that_thinks_first_gets_to_reply(mock, how):
    mock.reply = lambda text: thinking(mock, how)
    assert LanguageModel(mock.url).reword(PLAIN, classes=CLASSES) == FAITHFUL
    assert json.loads(mock.requests[0][2])["reasoning_effort"] == "none"


def test_a_server_that_refuses_unknown_options_is_asked_without_them(mock):
    mock.reply = lambda _: (400, "") if "reasoning" in mock.requests[-1][2] else saying(FAITHFUL)
    assert LanguageModel(mock.url).reword(PLAIN, classes=CLASSES) == FAITHFUL


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, '{"error": {"message": "model \'x\' not found"}}'), "404: model 'x' not found$"),
        ((404, '{"error": "try pulling it"}'), "404: try pulling it$"),
        ((401, "bad\nkey made-up-key\x1b"), r"401: bad key \[key\]$"),
        (saying("", "length"), "never finished thinking"),
        (saying(""), "empty"),
    ],
)
def test_a_failure_is_given_its_cause(mock, monkeypatch, reply, cause):
    monkeypatch.setenv("OTSUSEG_LLM_KEY", "made-up-key")
    mock.reply = lambda text: reply
    with pytest.raises(OtsusegError, match=cause):
        LanguageModel(mock.url, "x").reword(PLAIN, classes=CLASSES)


def test_a_failing_model_is_not_asked_for_every_cell_of_a_folder(mock, tmp_path):
    mock.reply = lambda text: (404, "")
    cells = [draw_cell(seed, infected=True).image for seed in range(6)]
    result = otsuseg.explain(cells, model=write_rule_run(tmp_path), llm=mock.url)
    assert (len(mock.requests), len(result.rows), result.errors) == (3, 6, {})


def test_a_server_that_never_answers_times_out():
    with HTTPServer(("127.0.0.1", 0), Handler) as silent:
        model = LanguageModel(f"http://127.0.0.1:{silent.server_port}", timeout=0.05)
        with pytest.raises(OtsusegError, match="timed out"):
            model.reword(PLAIN, classes=CLASSES)


@pytest.mark.parametrize(
    "url", ["localhost:11434", "model.gguf", "http://", "http://[", "http://:x"]
)
def test_an_address_that_is_none_is_wrong_usage(url):
    with pytest.raises(UsageError):
        LanguageModel(url)


def test_the_command_sends_only_the_text_and_falls_back_to_it(cli, mock, tmp_path):
    run, cell = write_rule_run(tmp_path / "run"), tmp_path / "patient-jones.png"
    write_png(cell, draw_cell(1, infected=True).image)
    plain = otsuseg.explain(cell, model=run).explanation.text
    assert not mock.requests
    words = ("explain", cell, "--model", run, "--out", tmp_path / "out", "--llm", mock.url)

    mock.reply = lambda text: saying(text.replace("calls", "labels"))
    assert cli(*words).stdout == plain.replace("calls", "labels") + "\n"
    assert "language model" in (tmp_path / "out" / "patient-jones.png.gradcam.txt").read_text()
    (request,) = mock.requests
    assert "jones" not in str(request)
    assert [m["content"] for m in json.loads(request[2])["messages"][1:]] == [plain]

    mock.reply = lambda text: saying(text.replace("Parasitized", "Uninfected"))
    result = cli(*words)
    assert (result.exit_code, result.stdout) == (0, plain + "\n")
    assert "not used" in result.stderr
