import asyncio


async def fetch(source, attempts=3):
    """Read from `source`, trying again when the connection drops."""
    for attempt in range(1, attempts + 1):
        try:
            return await source.read()
        except ConnectionError:
            if attempt == attempts:
                raise
            await asyncio.sleep(0)
