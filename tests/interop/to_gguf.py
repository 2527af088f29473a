# /// script
# dependencies = ["gguf==0.19.0", "huggingface-hub", "ml-dtypes", "safetensors"]
# ///
"""`uv run to_gguf.py MODEL FILE` fetches a Llama or BERT model from Hugging Face, and writes it for llama.cpp.

llama.cpp's own converter is not in its package, and needs PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file


def convert(model, target):
    def read(name):
        return json.loads(Path(hf_hub_download(model, name)).read_text())

    config, tokenizer = read("config.json"), read("tokenizer.json")
    kind, layers = config["model_type"], config["num_hidden_layers"]
    writer = gguf.GGUFWriter(target, kind)
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    vocabulary = tokenizer["model"]["vocab"]
    tokens, special = sorted(vocabulary, key=vocabulary.get), {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    if kind == "llama":
        _describe_llama(writer, config, tokens, tokenizer["model"]["merges"])
        writer.add_chat_template(read("tokenizer_config.json")["chat_template"])
    else:
        _describe_bert(writer, config, tokens, special)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[kind.upper()], layers)
    for name, tensor in load_file(hf_hub_download(model, "model.safetensors")).items():
        if not name.startswith(("pooler.", "embeddings.position_ids")):
            writer.add_tensor(names.get_name(name, (".weight", ".bias")), _arranged(name, tensor, config))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_llama(writer, config, tokens, merges):
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _describe_bert(writer, config, tokens, special):
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_tokenizer_model("bert")
    # llama.cpp marks where a word begins, and WordPiece where one goes on.
    writer.add_token_list([t if t in special else t[2:] if t.startswith("##") else f"\u2581{t}" for t in tokens])


def _arranged(name, tensor, config):
    """llama.cpp rotates neighbouring pairs of a head, and Transformers its two halves."""
    if name.endswith(("q_proj.weight", "k_proj.weight")):
        half = config["hidden_size"] // config["num_attention_heads"] // 2
        tensor = tensor.reshape(-1, 2, half, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    return tensor.astype(np.float16 if tensor.ndim == 2 and config["model_type"] == "llama" else np.float32)


if __name__ == "__main__":
    partial = Path(f"{sys.argv[2]}.partial")
    convert(sys.argv[1], partial)
    partial.rename(sys.argv[2])
