"""Llama-family safetensors to GGUF, one tensor at a time and without torch."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workers.errors import UnusableModel
from workers.models.local.vocabulary import add_vocabulary, split_rule

if TYPE_CHECKING:
    from gguf import GGUFWriter
    from gguf.utility import LocalTensor
    from numpy.typing import NDArray

Config = dict[str, Any]


def check_convertible(name: str, folder: Path, *, has_weights: bool) -> None:
    """Raise `UnusableModel` if it cannot be converted. The weights need not be there yet."""
    if reason := _obstacle(folder, has_weights):
        raise UnusableModel(
            f"local/{name} cannot be served: {reason}. "
            "Only Llama-family safetensors are converted; for any other model, name a GGUF build of it."
        )


def _obstacle(folder: Path, has_weights: bool) -> str | None:
    if not has_weights:
        return "it has no .gguf or model*.safetensors file"
    if not (folder / "config.json").is_file():
        return "it has no config.json"
    config = _read(folder / "config.json")
    if config.get("model_type") != "llama":
        return f"its architecture is {config.get('model_type')!r}"
    if config.get("quantization_config"):
        return "its weights are already quantised"
    if _rope_kind(config) not in ("default", "linear", "llama3"):
        return f"its positions are scaled by {_rope_kind(config)!r}"
    if not (folder / "tokenizer.json").is_file():
        return "it has no tokenizer.json"
    if not split_rule(_read(folder / "tokenizer.json")):
        return "its tokenizer is of an unknown kind"
    return None


def convert(folder: Path, target: Path) -> None:
    """Write the model in `folder` to `target`, with its matrices in 8 bits (Q8_0)."""
    import gguf
    import numpy as np

    config = _read(folder / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    _add_dimensions(writer, config)
    add_vocabulary(writer, folder, _read(folder / "tokenizer.json"), config["vocab_size"])
    tensors = _tensors(folder, config)
    factors = _llama3_rope_factors(config)

    # GGUF lists every tensor before the first one's data.
    kinds = {}
    for name, tensor in tensors.items():
        is_matrix = len(tensor.shape) == 2 and tensor.shape[1] % 32 == 0
        kinds[name] = gguf.GGMLQuantizationType["Q8_0" if is_matrix else "F32"]
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kinds[name]))
        writer.add_tensor_info(name, tensor.shape, np.dtype("float32"), size, kinds[name])
    if factors is not None:
        writer.add_tensor_info("rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in tensors.items():
            writer.write_tensor_data(gguf.quantize(_values(name, tensor, config), kinds[name]))
        if factors is not None:
            writer.write_tensor_data(factors)
    finally:
        writer.close()


def _add_dimensions(writer: "GGUFWriter", config: Config) -> None:
    import gguf

    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(_rope(config)["rope_theta"])
    if _rope_kind(config) == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(_rope(config)["factor"])


def _tensors(folder: Path, config: Config) -> dict[str, "LocalTensor"]:
    """The model's tensors, by their names in GGUF."""
    import gguf

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = {}
    for file in sorted(folder.glob("model*.safetensors")):
        for name, tensor in gguf.utility.SafetensorsLocal(file).tensors.items():
            if name.endswith(".inv_freq"):  # llama.cpp works these out itself
                continue
            renamed = names.get_name(name, try_suffixes=(".weight", ".bias"))
            if renamed is None:
                raise ValueError(f"{name} is not one of a Llama's tensors")
            tensors[renamed] = tensor
    return tensors


def _values(name: str, tensor: "LocalTensor", config: Config) -> "NDArray[Any]":
    import gguf

    stored = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
    values = gguf.dequantize(stored, gguf.GGMLQuantizationType[tensor.dtype])
    if ".attn_q." in name or ".attn_k." in name:
        # The hub's layout rotates row i of a head with row i + half; llama.cpp rotates neighbours.
        halves = values.reshape(-1, 2, _head_size(config) // 2, *values.shape[1:])
        return halves.swapaxes(1, 2).reshape(values.shape)
    return values


def _llama3_rope_factors(config: Config) -> "NDArray[Any] | None":
    """Llama 3.1 slows its long waves by `factor`, leaves the short ones, and blends those between."""
    import numpy as np

    if _rope_kind(config) != "llama3":
        return None
    rope, size = _rope(config), _head_size(config)
    wavelengths = 2 * math.pi * rope["rope_theta"] ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    unchanged = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return np.asarray(1 / ((1 - unchanged) / rope["factor"] + unchanged), dtype=np.float32)


def _rope(config: Config) -> Config:
    """Version 5 of transformers gathered these under `rope_parameters`."""
    stated = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return {"rope_theta": config.get("rope_theta", 10000.0), **stated}


def _rope_kind(config: Config) -> str:
    return str(_rope(config).get("rope_type") or _rope(config).get("type") or "default")


def _head_size(config: Config) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _read(path: Path) -> Config:
    return dict(json.loads(path.read_bytes()))
