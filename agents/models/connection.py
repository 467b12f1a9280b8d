"""One HTTP exchange with a model server, through the openai client. Whatever happens comes back as a value."""

import asyncio
import json
import os
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from ...untrusted import Json, valid_unicode
from .address import Address

if TYPE_CHECKING:
    import httpx2
    from openai import AsyncOpenAI, Omit

CONNECT_TIMEOUT = 10.0
MAX_RESPONSE_MIB = 32


@dataclass(frozen=True)
class Response:
    """What came back from the server, without the credentials that it may have echoed."""

    status: int | None
    """None when no usable HTTP response came; the body then says why."""
    body: object
    retry_after: float | None = None
    timed_out: bool = False
    too_large: bool = False


class _TooLarge(OSError):
    """A response went past `MAX_RESPONSE_MIB`."""


class Connection:
    """Keeps a client for each event loop, because sockets cannot move between loops."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._open: dict[asyncio.AbstractEventLoop, tuple[AsyncOpenAI, AsyncGenerator[None]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.address,)

    async def send(self, route: str, body: Json | None, timeout: float) -> Response:
        """POST the body, or GET without one. `timeout` bounds the whole exchange, also when bytes trickle in."""
        import aiohttp
        import openai

        try:
            client = await self._client()
        except Exception as error:  # A malformed host, proxy or certificate setting; each has its own type.
            return Response(None, str(error))
        options: openai.RequestOptions = {"headers": self._headers()}
        url = self.address.url + route
        try:
            async with asyncio.timeout(timeout):
                if body is None:
                    answer = await client.get(url, cast_to=object, options=options)
                else:
                    answer = await client.post(url, cast_to=object, content=_encoded(body), options=options)
        except openai.APIStatusError as error:
            headers = error.response.headers
            text = f"redirect to {headers['location'].partition('?')[0]}" if "location" in headers else None
            return Response(error.status_code, self._read(text or error.response.text), _retry_after(headers))
        except TimeoutError:
            return Response(None, f"nothing within {timeout:g} s", timed_out=True)
        except (openai.APIError, aiohttp.ClientError, OSError) as error:
            if isinstance(error.__cause__ or error, _TooLarge):
                return Response(None, None, too_large=True)
            # The client calls a reset connection a timeout; its cause knows better.
            return Response(None, str(error.__cause__ or error) or type(error).__name__)
        except (ValueError, RecursionError):
            return Response(200, "the body is not valid JSON")
        return Response(200, self._read(answer))

    async def aclose(self) -> None:
        if entry := self._open.get(asyncio.get_running_loop()):
            _, lifetime = entry
            await lifetime.aclose()

    def _read(self, body: object) -> object:
        # The client leaves JSON unparsed when it comes under another content type.
        if isinstance(body, str):
            with suppress(ValueError, RecursionError):
                body = json.loads(body)
        try:
            return self.address.scrub(body)
        except RecursionError:
            return "the body is nested too deeply"

    def _headers(self) -> "dict[str, str | Omit]":
        from openai import omit

        # The client would send what the environment holds for OpenAI to any host.
        withheld: list[str] = []
        if not self.address.is_openai:
            custom = os.getenv("OPENAI_CUSTOM_HEADERS", "").split("\n")
            withheld = ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in custom)]
        ours = {"Content-Type": "application/json", "Authorization": self.address.authorization or omit}
        # Each name is spelled as the client spells it, because older clients replace a header only in the same case.
        return {name: omit for name in withheld if name} | ours

    async def _client(self) -> "AsyncOpenAI":
        import openai

        loop = asyncio.get_running_loop()
        if loop not in self._open:
            client = openai.AsyncOpenAI(
                base_url=self.address.url,
                api_key="unused",  # It demands one. Each request sets or omits the header itself.
                default_query=self.address.query,
                max_retries=0,
                timeout=openai.Timeout(None, connect=CONNECT_TIMEOUT),
                http_client=openai.DefaultAioHttpClient(
                    follow_redirects=False, event_hooks={"response": [_read_bounded]}
                ),
            )
            lifetime = self._lifetime(loop, client)
            self._open[loop] = client, lifetime
            await anext(lifetime)
        return self._open[loop][0]

    async def _lifetime(self, loop: asyncio.AbstractEventLoop, client: "AsyncOpenAI") -> AsyncGenerator[None]:
        """Close the client at the end. A loop closes its generators as it shuts down, so no socket leaks."""
        try:
            yield
        finally:
            del self._open[loop]
            await client.close()


async def _read_bounded(response: "httpx2.Response") -> None:
    """Read a body before the client does, which sets no limit. The limit is on its size after decompression."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_RESPONSE_MIB * 2**20:
            raise _TooLarge
    response._content = bytes(body)  # pyright: ignore[reportPrivateUsage]


def _encoded(body: Json) -> bytes:
    """Serialise a request. The caller's messages may hold lone surrogates, which servers refuse."""
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), default=to_jsonable_python)
    return valid_unicode(text).encode()


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
