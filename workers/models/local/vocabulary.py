"""A model's `tokenizer.json` in the terms of llama.cpp, which knows tokenizers by name."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gguf import GGUFWriter

Tokenizer = dict[str, Any]

SENTENCEPIECE = "default"
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPLIT_RULES = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (LLAMA3_WORDS, "ByteLevel"): "llama-bpe",
}


def split_rule(tokenizer: Tokenizer) -> str | None:
    """llama.cpp's name for how text is cut into words. None if unknown: a guess would garble prompts."""
    if tokenizer["model"].get("type") != "BPE":
        return None
    if tokenizer["model"].get("byte_fallback"):
        return SENTENCEPIECE
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    return SPLIT_RULES.get(tuple(step.get("pattern", {}).get("Regex", step.get("type")) for step in steps))


def add_vocabulary(writer: "GGUFWriter", folder: Path, tokenizer: Tokenizer, size: int) -> None:
    from gguf import SpecialVocab, TokenType

    rule = split_rule(tokenizer)
    assert rule
    entries = {}
    for text, number in tokenizer["model"]["vocab"].items():
        is_byte = rule == SENTENCEPIECE and re.fullmatch("<0x[0-9A-F]{2}>", text)
        entries[number] = (text, TokenType.BYTE if is_byte else TokenType.NORMAL)
    for added in tokenizer.get("added_tokens", []):
        kind = TokenType.CONTROL if added["special"] else TokenType.USER_DEFINED
        entries[added["id"]] = (added["content"], kind)
    tokens = [entries.get(number, (f"[PAD{number}]", TokenType.UNUSED)) for number in range(size)]

    writer.add_tokenizer_model("llama" if rule == SENTENCEPIECE else "gpt2")
    writer.add_tokenizer_pre(rule)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    if rule == SENTENCEPIECE:
        writer.add_token_scores(_scores([text for text, _ in tokens], tokenizer["model"]["merges"]))
    special = SpecialVocab(folder, load_merges=rule != SENTENCEPIECE, n_vocab=size)
    special.add_to_gguf(writer, quiet=True)


def _scores(tokens: list[str], merges: list[str] | list[list[str]]) -> list[float]:
    """Each token's score. SentencePiece merges the highest first, and `merges` is in that order."""
    ranks: dict[str, int] = {}
    for rank, merge in enumerate(merges):
        ranks.setdefault("".join(merge).replace(" ", ""), rank)
    return [-float(ranks.get(text, len(merges))) for text in tokens]
