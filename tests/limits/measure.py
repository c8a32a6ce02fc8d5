"""Measures what each refusal costs, and how cost grows below the limits. It needs Linux.

Usage: measure.py TOOLSMITH_BINARY [PART_OF_A_CASE_NAME]

Each case gets a new server, which is killed past a cap on memory or time. Exits with 1 if a case
ends otherwise than it should, or if ten times the input takes over twenty times as long.
"""

import contextlib
import http.client
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

MIB = 1 << 20
MAX_RESIDENT_BYTES = 2048 * MIB
MAX_SECONDS = 60
MAX_GROWTH = 20


@dataclass
class Case:
    """A request, with the tool that it runs and what the API then answers."""

    path: str
    body: object
    tool: dict[str, Any] | None = None
    page: bytes = b"{}"
    page_header: tuple[str, str] = ("Content-Type", "application/json")


@dataclass
class Cost:
    answer: str
    seconds: float
    cpu_seconds: float
    peak_mib: int


def spec(text: str) -> Case:
    return Case("connectors", {"key": "new", "base_url": "@API", "openapi": text})


def operations(count: int, as_yaml: bool = False) -> Case:
    item = '{"get": {"summary": "Read one of the things on a shelf"}}'
    if as_yaml:
        return spec(
            "openapi: 3.1.0\npaths:\n" + "".join(f"  /a{n}: {item}\n" for n in range(count))
        )
    paths = ",".join(f'"/a{n}": {item}' for n in range(count))
    return spec(f'{{"openapi": "3.1.0", "paths": {{{paths}}}}}')


def tool(**fields: object) -> dict[str, Any]:
    template = {"type": "template", "method": "GET", "path": "/page"}
    plain = {"key": "tool", "connector": "api", "description": "A tool."}
    return plain | {"input_schema": {"type": "object"}, "implementation": template} | fields


def save(**fields: object) -> Case:
    return Case("actions", tool(**fields))


def script(body: str) -> dict[str, str]:
    return {"type": "javascript", "code": f"export default async function () {{ {body} }}"}


def run(value: object = None, **fields: object) -> Case:
    return Case("actions/tool/run", {"input": {"a": value}}, tool(**fields))


def checked(schema: object, value: object) -> Case:
    return run(value, input_schema={"properties": {"a": schema}})


def response(page: bytes, encoding: str = "identity") -> Case:
    return Case("actions/tool/run", {"input": {}}, tool(), page, ("Content-Encoding", encoding))


def document(page: bytes) -> Case:
    fetch = {"key": "tool", "implementation": {"type": "web_fetch"}}
    body = {"input": {"url": "@API/page"}}
    return Case("actions/tool/run", body, fetch, page, ("Content-Type", "text/html"))


def brief(context: str) -> Case:
    return Case("builds", {"description": "A tool.", "context": context})


def nested(key: str, levels: int) -> object:
    return {key: nested(key, levels - 1)} if levels else {}


def doubling(links: int) -> object:
    definitions = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(links)}
    return {"$ref": "#/$defs/0", "$defs": definitions | {str(links): {"required": ["a"]}}}


def aliases(levels: int) -> str:
    lines = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(levels)]
    return "\n".join(["openapi: 3.1.0", "a0: &a0 [x]", *lines])


def spaces_deflated(mebibytes: int) -> bytes:
    deflate = zlib.compressobj(wbits=-15)
    block = deflate.compress(b" " * MIB) + deflate.flush(zlib.Z_FULL_FLUSH)
    return b"\x78\x9c" + block * mebibytes


def pdf(pages: int, content: bytes, filters: bytes = b"") -> bytes:
    kids = b" ".join(b"%d 0 R" % (n + 5) for n in range(pages))
    page = b"<< /Type /Page /Parent 2 0 R /Contents 3 0 R /Resources << /Font << /F 4 0 R >> >> >>"
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [%b] /Count %d /MediaBox [0 0 600 800] >>" % (kids, pages),
        b"<< %b /Length %d >>\nstream\n%b\nendstream" % (filters, len(content), content),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        *[page] * pages,
    ]
    file, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\n" % (len(objects) + 1)
    return file + table + trailer + b"startxref\n%d\n%%%%EOF" % len(file)


UNCLOSED = b"".join(b"<b id=%d>" % n for n in range(1000))
ROW = {"id": 7, "name": "A thing on a shelf"}
ROWS = {"items": {"properties": {"id": {"type": "integer"}, "name": {"pattern": "^A"}}}}
COMMAND = "curl -H 'X-Api-Key: sesame' https://a.test/b\n"
LINE = b"BT /F 12 Tf 50 700 Td (Parcels wait a week.) Tj ET\n"

# By name: what the answer must mention, and the case.
REFUSALS: dict[str, tuple[str, Callable[[], Case]]] = {
    "Nothing (a small run)": ("succeeded", run),
    "A spec of 65 MiB": ("too_large", lambda: spec("#" * 65 * MIB)),
    "A spec of 60,000 operations": ("50000", lambda: operations(60_000)),
    "A spec of 30 million values": ("values", lambda: spec('{"a":[' + "0," * 30_000_000)),
    "A spec whose aliases double": ("aliases", lambda: spec(aliases(30))),
    "A spec 100,000 levels deep": ("limit", lambda: spec("a: " + "[" * 100_000)),
    "A body of 12 MiB": ("too_large", lambda: run("a" * 12 * MIB)),
    "A body of 3 million values": ("values", lambda: run([0] * 3_000_000)),
    "A body 500 levels deep": ("nested", lambda: run(nested("a", 500))),
    "An input of 10.5 MiB": ("too_large", lambda: run("a" * (10 * MIB + MIB // 2))),
    "A schema of 2 MiB": ("too_large", lambda: save(input_schema={"title": "a" * 2 * MIB})),
    "A schema 110 levels deep": ("levels", lambda: save(input_schema=nested("not", 110))),
    "A schema that doubles 40 times": ("work", lambda: save(input_schema=doubling(40))),
    "2,000 alternatives for 100,000 items": (
        "work",
        lambda: checked({"items": {"anyOf": [{"maximum": 0}] * 2000}}, [1] * 100_000),
    ),
    "A pattern that backtracks": (
        "invalid_input",
        lambda: checked({"pattern": r"^(a|a?)+\1b(?=c)"}, "a" * 60),
    ),
    "Code of 1 MiB": ("too_large", lambda: save(implementation=script(";" * MIB))),
    "A context of 1 MiB": ("too_large", lambda: brief("a" * MIB)),
    "A response of 11 MiB": ("size_limit", lambda: response(b" " * 11 * MIB)),
    "A response that inflates to 2 GiB": (
        "size_limit",
        lambda: response(spaces_deflated(2048), "deflate"),
    ),
    "A document of 17 MiB": ("size_limit", lambda: document(b" " * 17 * MIB)),
    "A PDF that inflates to 2 GiB": (
        "512 MiB",
        lambda: document(pdf(1, spaces_deflated(2048), b"/Filter /FlateDecode")),
    ),
    "HTML that multiplies its tags": (
        "512 MiB",
        lambda: document(b"<p>" + UNCLOSED + b"<p>a" * 50_000),
    ),
}

# By name: a tenth of the larger size, and the case of a given size.
GROWTH: dict[str, tuple[int, Callable[[int], Case]]] = {
    "A JSON spec's operations": (2000, operations),
    "A YAML spec's operations": (2000, lambda n: operations(n, as_yaml=True)),
    "A schema's properties": (
        2000,
        lambda n: save(input_schema={"properties": {f"p{i}": {"maximum": i} for i in range(n)}}),
    ),
    "An input's rows": (20_000, lambda n: checked(ROWS, [ROW] * n)),
    "A response's rows": (20_000, lambda n: response(json.dumps([ROW] * n).encode())),
    "A context's curl commands": (140, lambda n: brief(COMMAND * n)),
    "A page's paragraphs": (2000, lambda n: document(b"<p>Open <b>daily</b>.</p>" * n)),
    "A PDF's pages": (100, lambda n: document(pdf(n, LINE * 10))),
}


def start_api(case: Case) -> ThreadingHTTPServer:
    class Page(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response_only(200)
            self.send_header(*case.page_header)
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(case.page)

    api = ThreadingHTTPServer(("127.0.0.1", 0), Page)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    return api


def kibibytes(pid: int | str, measure: str) -> int:
    """Zero for a process that has ended."""
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split(f"{measure}:")[1].split()[0])
    return 0


def cpu_seconds(pid: int) -> float:
    """With that of its finished children."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def watch(server: subprocess.Popen[str], peaks: list[int]) -> None:
    """Notes the memory of the server and its converters, and enforces the cap."""
    while server.poll() is None:
        with contextlib.suppress(OSError):
            lists = Path(f"/proc/{server.pid}/task").glob("*/children")
            children = [pid for listed in lists for pid in listed.read_text().split()]
            peaks.append(sum(kibibytes(pid, "VmHWM") for pid in [str(server.pid), *children]))
        if peaks[-1] * 1024 > MAX_RESIDENT_BYTES:
            server.kill()
        time.sleep(0.02)


def measure(binary: str, cache: str, case: Case) -> Cost:
    with tempfile.TemporaryDirectory() as folder, start_api(case) as api:
        settings = {
            "TOOLSMITH_DATA_DIR": folder,
            "TOOLSMITH_CACHE_DIR": cache,
            "TOOLSMITH_LISTEN": "127.0.0.1:0",
            "TOOLSMITH_ALLOW_PRIVATE": "127.0.0.1/32",
        }
        key = json.loads(subprocess.check_output([binary, "init"], env=settings))["api_key"]
        server = subprocess.Popen([binary, "api"], env=settings, stderr=subprocess.PIPE, text=True)
        assert server.stderr
        listening = next(line for line in server.stderr if "listening on" in line)
        address = listening.split("http://")[1].split()[0]

        def encoded(body: object) -> bytes:
            return json.dumps(body).replace("@API", f"http://127.0.0.1:{api.server_port}").encode()

        def post(path: str, body: bytes) -> str:
            connection = http.client.HTTPConnection(address, timeout=MAX_SECONDS)
            # The server may answer before it has read a body that is too large.
            with contextlib.suppress(ConnectionError):
                connection.request("POST", f"/v1/{path}", body, {"Authorization": f"Bearer {key}"})
            return connection.getresponse().read().decode()

        try:
            post("connectors", encoded({"key": "api", "base_url": "@API"}))
            login = {"connector": "api", "auth": {"type": "none"}, "build_testing": "reads"}
            post("connections", encoded(login))
            # Saving code waits for the JavaScript engine, whose start is no part of any case.
            post("actions", encoded(tool(key="warm", implementation=script(""))))
            if case.tool:
                post("actions", encoded(case.tool))
            body, peaks = encoded(case.body), [0]
            threading.Thread(target=watch, args=(server, peaks), daemon=True).start()
            began, cpu_before = time.monotonic(), cpu_seconds(server.pid)
            answer = post(case.path, body)
            seconds, cpu = time.monotonic() - began, cpu_seconds(server.pid) - cpu_before
            return Cost(answer, seconds, cpu, max(*peaks, kibibytes(server.pid, "VmHWM")) // 1024)
        except (OSError, http.client.HTTPException) as error:
            return Cost(f'"error":{{ past a cap: {error!r}', MAX_SECONDS, MAX_SECONDS, 0)
        finally:
            server.kill()
            server.wait()
            api.shutdown()


def main(binary: str, only: str = "") -> bool:
    faults = []
    with tempfile.TemporaryDirectory() as cache:
        # Compiling the engine takes memory, so it is done before the first case.
        measure(binary, cache, run())
        print("| Input | Time | Processor time | Peak memory |\n|---|---|---|---|")
        for name, (clue, make) in REFUSALS.items():
            if only in name:
                cost = measure(binary, cache, make())
                times = f"{cost.seconds:.2f} s | {cost.cpu_seconds:.2f} s"
                print(f"| {name} | {times} | {cost.peak_mib} MiB |", flush=True)
                if clue not in cost.answer:
                    faults.append(f"{name}: {cost.answer[:300]}")
        print("\n| Input | Count | Processor time | Peak memory |\n|---|---|---|---|")
        for name, (size, sized) in GROWTH.items():
            if only in name:
                small, large = (measure(binary, cache, sized(n)) for n in (size, 10 * size))
                times = f"{small.cpu_seconds:.2f} s, {large.cpu_seconds:.2f} s"
                memory = f"{small.peak_mib} MiB, {large.peak_mib} MiB"
                print(f"| {name} | {size:,}, {10 * size:,} | {times} | {memory} |", flush=True)
                if '"error":{' in large.answer:
                    faults.append(f"{name}: {large.answer[:300]}")
                if large.cpu_seconds > MAX_GROWTH * max(small.cpu_seconds, 0.02):
                    faults.append(f"{name}: the cost grows too fast")
    print(*faults, sep="\n", file=sys.stderr)
    return not faults


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
