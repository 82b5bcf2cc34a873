"""Files on Python's own web server, which sends no ranges."""

import functools
import http.server
import socket
import threading

import anndata
import numpy as np
import pandas as pd
import pytest

import distperm
from distperm.inputs.matrices import open_matrix
from distperm.options.matrices import Reading
from distperm.store.paths import StorePath

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.random((2000, 3)), [f"G{RNG.bytes(1500).hex()}" for _ in range(2000)], ["S1", "S2", "S3"])
"""Larger, in every format, than the 5 MB that fsspec asks for at a time."""


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path == "/private.tsv":
            self.send_error(403)
        elif self.path == "/cut.tsv":
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 999\r\n\r\ngene\tS1\tS2\nA\t1\t2\n")
        else:
            super().do_GET()


@pytest.fixture
def url(tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def read(source, tmp_path):
    return open_matrix(source, "expression", Reading(), StorePath.of(tmp_path / "target.zarr"))


WRITERS = {
    "m.csv": FRAME.to_csv,
    "m.csv.gz": lambda path: FRAME.to_csv(path, compression={"method": "gzip", "compresslevel": 0}),
    "m.zip": lambda path: FRAME.to_csv(path, compression={"method": "zip", "compression": 0}),
    "m.parquet": FRAME.to_parquet,
    "m.h5ad": lambda path: anndata.AnnData(FRAME.T).write_h5ad(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_read(url, tmp_path, name):
    WRITERS[name](tmp_path / name)
    np.testing.assert_array_equal(read(f"{url}/{name}", tmp_path).values[:], FRAME)


@pytest.mark.parametrize(
    ("name", "message"), [("absent", "does not exist"), ("private", "403"), ("cut", "connection failed")]
)
def test_a_failed_fetch_is_explained(url, tmp_path, name, message):
    with pytest.raises(distperm.DistpermError, match=rf"{name}\.tsv.*{message}"):
        read(f"{url}/{name}.tsv", tmp_path)


def test_a_refused_connection_is_explained(tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(distperm.DistpermError, match="cannot be reached"):
            read(f"http://127.0.0.1:{unheard.getsockname()[1]}/m.tsv", tmp_path)
