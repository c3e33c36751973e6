"""A small master that can be made to do what a real one never does."""

import hashlib
import itertools
import queue
import threading
from collections.abc import Callable
from typing import Any

import zmq

from harness import free_port, wait_for
from link.salt_crypto import RsaKey, SymmetricKey, pack, unpack, wrap

Load = dict[str, Any]

#: A handler's result that stands for no reply at all.
SILENCE = object()

_jids = itertools.count(1)


class MockMaster:
    """Accepts any minion. Replace `on_sign_in`, or add to `handlers`, to misbehave."""

    def __init__(self, host: str = "127.0.0.1") -> None:
        self.port, self.publish_port = free_port(), free_port()
        self.key = RsaKey()
        self.publish_key, self.session_key = SymmetricKey(), SymmetricKey()
        self.pillar: Load = {}
        #: Takes a sign-in's load and gives the whole reply.
        self.on_sign_in: Callable[[Load], Any] = lambda load: self.signed(self.acceptance(load))
        #: By command: takes a request's load and gives the whole reply.
        self.handlers: dict[str, Callable[[Load], Any]] = {"_pillar": self.pillar_reply}
        self.sign_ins: list[Load] = []
        #: The envelope of each request, with its load decrypted.
        self.requests: list[Load] = []
        self.subscriptions: list[bytes] = []
        self._serials = itertools.count(1)
        self._outgoing: queue.SimpleQueue[list[bytes]] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._context = zmq.Context()
        self._context.setsockopt(zmq.IPV6, ":" in host)
        self._router = self._context.socket(zmq.ROUTER)
        self._publisher = self._context.socket(zmq.XPUB)
        self._publisher.setsockopt(zmq.XPUB_VERBOSE, True)
        self._publisher.setsockopt(zmq.SNDHWM, 0)
        self._router.bind(f"tcp://{host}:{self.port}")
        self._publisher.bind(f"tcp://{host}:{self.publish_port}")
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._context.destroy(linger=0)

    def acceptance(self, load: Load) -> Load:
        digest = hashlib.sha256(self.publish_key.text).hexdigest().encode()
        reply = {
            "enc": "pub",
            "nonce": load["nonce"],
            "publish_port": self.publish_port,
            "pub_key": self.key.public_pem,
            "aes": wrap(load["pub"], self.publish_key.text),
            "session": wrap(load["pub"], self.session_key.text),
            "sig": self.key.sign_x931(digest),
        }
        try:
            return {**reply, "token": wrap(load["pub"], self.key.unwrap(load["token"]))}
        except (KeyError, ValueError):
            return reply

    def signed(self, reply: Load, by: RsaKey | None = None) -> Load:
        return {"enc": "clear", "load": pack(reply), "sig": (by or self.key).sign(pack(reply))}

    def sealed(self, load: Load, value: Any = None) -> bytes:
        return self.session_key.seal(value, load["nonce"])

    def pillar_reply(self, load: Load, by: RsaKey | None = None, **forged: Any) -> Load:
        key = SymmetricKey()
        wrapped = wrap(self.sign_ins[-1]["pub"], key.text)
        data = pack({"key": wrapped, "nonce": load["nonce"], "pillar": self.pillar, **forged})
        sealed = key.seal({"data": data, "sig": (by or self.key).sign(data)})
        return {"key": wrapped, "pillar": sealed}

    def job(self, jid: str, by: RsaKey | None = None, **fields: Any) -> Load:
        """A publish for every minion, by default of `test.ping`. It is not sent."""
        load = {"fun": "test.ping", "arg": [], "tgt": "*", "tgt_type": "glob", "jid": jid}
        load |= {"ret": "", "user": "root", "serial": next(self._serials), **fields}
        sealed = self.publish_key.seal({k: v for k, v in load.items() if v is not None})
        signature = (by or self.key).sign(sealed)
        return {"enc": "aes", "load": sealed, "sig_algo": "PKCS1v15-SHA1", "sig": signature}

    def publish(self, job: Load | bytes) -> None:
        self._outgoing.put([job if isinstance(job, bytes) else pack(job)])

    def loads(self, cmd: str) -> list[Load]:
        return [request["load"] for request in self.requests if request["load"]["cmd"] == cmd]

    def returns(self, jid: str) -> list[Load]:
        return [load for load in self.loads("_return") if load["jid"] == jid]

    def wait_for_return(self, jid: str) -> Load:
        return wait_for(lambda: self.returns(jid), f"the return of {jid}", interval=0.02)[0]

    def wait_for_subscriptions(self, count: int) -> None:
        wait_for(lambda: len(self.subscriptions) >= count, f"subscription {count}", interval=0.02)

    def run(self, function: str, *args: Any) -> Any:
        jid = f"{next(_jids):020}"
        self.publish(self.job(jid, fun=function, arg=args))
        return self.wait_for_return(jid)["return"]

    def settle(self) -> None:
        """Returns once any ping published so far would have been answered."""
        for _ in range(2):
            assert self.run("test.ping") is True

    def _serve(self) -> None:
        poller = zmq.Poller()
        poller.register(self._router, zmq.POLLIN)
        poller.register(self._publisher, zmq.POLLIN)
        while not self._stopping.is_set():
            ready = dict(poller.poll(20))
            if self._router in ready:
                peer, delimiter, payload = self._router.recv_multipart()
                if (reply := self._answer(unpack(payload))) is not SILENCE:
                    self._router.send_multipart([peer, delimiter, pack(reply)])
            if self._publisher in ready and (change := self._publisher.recv())[0] == 1:
                self.subscriptions.append(change[1:])
            while not self._outgoing.empty():
                self._publisher.send_multipart(self._outgoing.get())

    def _answer(self, envelope: Load) -> Any:
        if envelope["enc"] == "clear":
            self.sign_ins.append({**envelope["load"], "version": envelope["version"]})
            return self.on_sign_in(envelope["load"])
        if (load := self.session_key.open(envelope["load"])) is None:
            return "bad load"
        self.requests.append({**envelope, "load": load})
        handler = self.handlers.get(load["cmd"])
        return handler(load) if handler else self.sealed(load)
