"""One text as its difference from another, so that a step stores its own edit and not the whole patch again.

A delta is the new text compressed by zstd with the old one as its dictionary, in base64.
"""

import base64

import zstandard


def delta_between(old: bytes, new: bytes) -> str:
    bits = (len(old) + len(new)).bit_length()
    # The default window and table are too small to reach across a long patch.
    parameters = zstandard.ZstdCompressionParameters(
        window_log=max(bits, 10),
        hash_log=max(bits - 2, 10),
        min_match=7,
        strategy=zstandard.STRATEGY_DFAST,
        chain_log=10,
    )
    compressor = zstandard.ZstdCompressor(dict_data=_dictionary(old), compression_params=parameters)
    return base64.b64encode(compressor.compress(new)).decode()


def with_delta(old: bytes, delta: str) -> bytes:
    return zstandard.ZstdDecompressor(dict_data=_dictionary(old)).decompress(base64.b64decode(delta))


def _dictionary(text: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(text, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
