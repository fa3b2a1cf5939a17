"""Serve on a free loopback port, print "listening PORT", and stop when standard input closes."""

import gc
import logging
import os
import shutil
import socket
import sys
import threading
import warnings

import uvicorn
from fakesnow.transforms import stage

from snowrig import api, results, rewrite, stages, statements, variant
from snowrig.patching import server


def main() -> None:
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")

    server.shared_fs.create_schema_on_connect = False
    server.shared_fs.duck_conn.execute("SET GLOBAL autoinstall_known_extensions = false")
    server.shared_fs.duck_conn.execute(variant.MACROS)
    for module in (results, rewrite, stages, statements):
        module.install()
    gc.freeze()

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    web = uvicorn.Server(uvicorn.Config(api.app, log_level="error", timeout_keep_alive=600))
    threading.Thread(target=web.run, args=([listener],), daemon=True).start()
    print("listening", listener.getsockname()[1], flush=True)

    sys.stdin.read()
    shutil.rmtree(stage.LOCAL_BUCKET_PATH, ignore_errors=True)
    os._exit(0)  # Do not wait for statements that are still running or blocked.


main()
