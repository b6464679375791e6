"""Stands in for vLLM's GPU worker. The API server, tokenizer, scheduler, prefix cache and metrics stay vLLM's.

A step sleeps for STEP_MS, and for PREFILL_MS for each prompt token in it. A request with ignore_eos gets random words.
Any other is answered by the real model, through transformers. Under speculation, two drafts of each step are right.
"""

import os
import random
import time
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy
import torch
import transformers
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
from vllm.v1.kv_cache_interface import AttentionSpec
from vllm.v1.outputs import DraftTokenIds, LogprobsLists, ModelRunnerOutput
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase

STEP_S = float(os.getenv("STEP_MS", "20")) / 1000
PREFILL_S = float(os.getenv("PREFILL_MS", "0.2")) / 1000
KV_TOKENS = int(os.getenv("KV_TOKENS", "8192"))
HEAD_SIZE = 64
BYTES_PER_TOKEN = 2 * HEAD_SIZE * torch.float32.itemsize
RIGHT_DRAFTS = 2
WRONG_DRAFT = 5
# These are common words in SmolLM2's vocabulary.
WORDS = random.Random(0).choices([260, 1165, 2139, 282, 253, 905, 284, 1029], k=1009)


def word_at(position: int) -> int:
    return WORDS[position % len(WORDS)]


def certain(sampled: list[list[int]]) -> LogprobsLists:
    """Gives each sampled token all the probability, for the requests that ask."""
    tokens = numpy.array([[token, token] for step in sampled for token in step], dtype=numpy.int32).reshape(-1, 2)
    starts = list(accumulate(map(len, sampled), initial=0))
    return LogprobsLists(tokens, numpy.zeros(tokens.shape, numpy.float32), numpy.ones(len(tokens), numpy.int32), starts)


@dataclass
class Request:
    tokens: list[int]
    uses_model: bool
    cache: transformers.Cache | None = None
    cached: int = 0


class Worker(WorkerBase):
    def load_model(self, **_: bool) -> None:
        self.requests: dict[str, Request] = {}
        self.drafting: list[str] = []

    @cached_property
    def real_model(self) -> transformers.PreTrainedModel:
        return transformers.AutoModelForCausalLM.from_pretrained(self.model_config.model, dtype=torch.float32)

    def execute_model(self, step: SchedulerOutput) -> ModelRunnerOutput:
        for name in step.finished_req_ids:
            self.requests.pop(name, None)
        computed = dict(zip(step.scheduled_cached_reqs.req_ids, step.scheduled_cached_reqs.num_computed_tokens))
        for new in step.scheduled_new_reqs:
            # The Rust frontend passes ignore_eos on only by leaving out the end token.
            can_end = new.sampling_params.eos_token_id is not None
            self.requests[new.req_id] = Request(list(new.prefill_token_ids), uses_model=can_end)
            computed[new.req_id] = new.num_computed_tokens

        sampled, prefilled, self.drafting = [], 0, []
        for name, scheduled in step.num_scheduled_tokens.items():
            request, drafts = self.requests[name], len(step.scheduled_spec_decode_tokens.get(name, []))
            prefilled += scheduled - drafts - 1
            has_whole_prompt = computed[name] + scheduled >= len(request.tokens)
            sampled.append(self.generate(request, drafts) if has_whole_prompt else [])
            if has_whole_prompt and not request.uses_model:
                self.drafting.append(name)
        if sampled:
            time.sleep(STEP_S + PREFILL_S * prefilled)
        names = list(step.num_scheduled_tokens)
        return ModelRunnerOutput(req_ids=names, sampled_token_ids=sampled, logprobs=certain(sampled))

    def generate(self, request: Request, drafts: int) -> list[int]:
        if request.uses_model:
            with torch.inference_mode():
                unseen = torch.tensor([request.tokens[request.cached :]])
                output = self.real_model(unseen, past_key_values=request.cache, logits_to_keep=1)
            request.cache, request.cached = output.past_key_values, len(request.tokens)
            tokens = [int(output.logits[0, -1].argmax())]
        else:
            tokens = [word_at(len(request.tokens) + i) for i in range(1 + min(drafts, RIGHT_DRAFTS))]
        request.tokens += tokens
        return tokens

    def take_draft_token_ids(self) -> DraftTokenIds:
        def drafts(request: Request) -> list[int]:
            count = self.speculative_config.num_speculative_tokens
            return [word_at(len(request.tokens) + i) if i < RIGHT_DRAFTS else WRONG_DRAFT for i in range(count)]

        return DraftTokenIds(self.drafting, [drafts(self.requests[name]) for name in self.drafting])

    def get_kv_cache_layer_configs(self) -> dict[str, object]:
        block_size = self.cache_config.block_size
        spec = AttentionSpec(block_size=block_size, num_kv_heads=1, head_size=HEAD_SIZE, dtype=torch.float32)
        return {"model.layers.0.attn": FullAttentionManager.layer_config(spec)}

    def determine_available_memory(self) -> int:
        return KV_TOKENS * BYTES_PER_TOKEN

    def get_supported_tasks(self) -> tuple[str]:
        return ("generate",)

    def get_supported_kv_cache_layouts(self) -> list[str]:
        return ["LBHNC"]

    def compile_or_warm_up_model(self) -> CompilationTimes:
        return CompilationTimes(0, 0)

    def do_nothing(self, *_: object, **__: object) -> None:
        pass

    init_device = initialize_from_config = update_max_model_len = do_nothing
    reset_encoder_cache = execute_dummy_batch = profile = do_nothing
