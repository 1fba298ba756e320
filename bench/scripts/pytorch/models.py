"""The programs that programs.py times, with random weights made on the GPU. Each process captures one as a CUDA graph."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import (
    BertConfig,
    BertModel,
    GPT2Config,
    GPT2LMHeadModel,
    LlamaConfig,
    LlamaForCausalLM,
    Qwen3Config,
    Qwen3ForCausalLM,
)

# One run of a program, which returns a result to compare.
Step = Callable[[], Any]

WARM_UP_STEPS = 3


def llama_prefill() -> Step:
    config = LlamaConfig(
        vocab_size=128256, hidden_size=4096, intermediate_size=14336, num_hidden_layers=32, num_key_value_heads=8
    )
    model, tokens = LlamaForCausalLM(config).eval(), torch.randint(config.vocab_size, (1, 300))
    return lambda: model(input_ids=tokens, use_cache=False, logits_to_keep=1).logits


def bert() -> Step:
    config = BertConfig()
    model, tokens = BertModel(config).eval(), torch.randint(config.vocab_size, (1, 128))
    return lambda: model(input_ids=tokens).last_hidden_state


def qwen_decode() -> Step:
    config = Qwen3Config(
        vocab_size=151936,
        hidden_size=1024,
        intermediate_size=3072,
        num_hidden_layers=28,
        num_attention_heads=16,
        num_key_value_heads=8,
        head_dim=128,
        tie_word_embeddings=True,
    )
    model = Qwen3ForCausalLM(config).eval()
    prompts, tokens = (torch.randint(config.vocab_size, (64, length)) for length in (64, 1))
    cache = model(input_ids=prompts, use_cache=True, logits_to_keep=1).past_key_values
    after_prompts = [(layer.keys, layer.values) for layer in cache.layers]

    def step() -> Any:
        for layer, (keys, values) in zip(cache.layers, after_prompts):
            layer.keys, layer.values = keys, values
        return model(input_ids=tokens, past_key_values=cache, use_cache=True).logits

    return step


def compiled_mlp() -> Step:
    blocks = [(torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024)) for _ in range(4)]
    layers = torch.nn.Sequential(*(layer for block in blocks for layer in block))
    for parameter in layers.parameters():
        # With PyTorch's own initial values, the last bias would drown the products.
        parameter.normal_(std=1.4 / parameter.shape[-1] ** 0.5)
    model, tokens = torch.compile(layers), torch.randn(2048, 1024)
    return lambda: model(tokens)


def row_wise_fp8() -> Step:
    tokens, weight = (torch.randn(rows, 4096).to(torch.float8_e4m3fn) for rows in (4096, 14336))
    scale_a, scale_b = (0.5 + torch.rand(shape, dtype=torch.float32) for shape in ((4096, 1), (1, 14336)))
    return lambda: torch._scaled_mm(tokens, weight.t(), scale_a, scale_b, out_dtype=torch.bfloat16)


def gpt2_training() -> Step:
    config = GPT2Config(vocab_size=50304)
    model, tokens = GPT2LMHeadModel(config).train(), torch.randint(config.vocab_size, (8, 1024))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True, capturable=True)

    def step() -> Any:
        optimizer.zero_grad()
        with torch.enable_grad():
            loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
            loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def build(program: Callable[[], Step], device: str) -> Step:
    """In bf16, from the same seed in every process."""
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    torch.set_default_dtype(torch.bfloat16)
    with torch.device(device):
        step = program()
    torch.set_default_dtype(torch.float32)
    return step


# This process's graph, and the step that owns its memory.
captured: list[Any] = []


def capture(program: Callable[[], Step]) -> Any:
    """Returns a sample of the first replay's result."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        step = build(program, "cuda")
        for _ in range(WARM_UP_STEPS):
            step()
    with torch.cuda.graph(graph, stream=stream):
        result = step()
    captured[:] = graph, step
    graph.replay()
    values = result.flatten()
    return values[:: len(values) >> 16 | 1].float().cpu()


def replay(times: int) -> float:
    """The microseconds of one."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    captured[0].replay()  # so that the GPU is busy while the first timed one is launched
    start.record()
    for _ in range(times):
        captured[0].replay()
    end.record()
    end.synchronize()
    return 1e3 * float(start.elapsed_time(end)) / times


def setting() -> dict[str, str]:
    return {"gpu": torch.cuda.get_device_name(), "torch": str(torch.__version__)}
