"""Train a language model on a competition with TRL's GRPO. It needs the `trl` extra.

python examples/train_grpo.py --model Qwen/Qwen3-0.6B --steps 100
"""

import argparse

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import medalbench

ROLLOUTS = 4


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a language model on a competition with GRPO.")
    parser.add_argument("--model", default="Qwen/Qwen3-0.6B", help="its chat template must know tool calls")
    parser.add_argument("--competition", default="starter-breast-cancer", help="a tabular or text competition")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--turns", type=int, default=8, help="the most rounds of tool calls in an episode")
    parser.add_argument("--out", default="grpo", help="a folder for the trained model and the episodes")
    arguments = parser.parse_args()

    medalbench.prepare(arguments.competition)
    # The trainer appends each episode's instructions to the prompt. The seed draws its training rows.
    prompt = [{"role": "user", "content": "Use the tools to solve this task.\n\n"}]
    dataset = Dataset.from_list([{"prompt": prompt, "seed": seed} for seed in range(arguments.steps)])
    tools = medalbench.tools_for(
        arguments.competition, train_rows=200, timeout=120, workers=ROLLOUTS, out=f"{arguments.out}/episodes"
    )
    config = GRPOConfig(
        output_dir=arguments.out,
        max_steps=arguments.steps,
        num_generations=ROLLOUTS,
        per_device_train_batch_size=ROLLOUTS,
        max_completion_length=4096,
        max_tool_calling_iterations=arguments.turns,
        use_cpu=not torch.cuda.is_available(),
        bf16=torch.cuda.is_available(),
        logging_steps=1,
        report_to="none",
    )
    GRPOTrainer(model=arguments.model, args=config, train_dataset=dataset, environment_factory=tools).train()


if __name__ == "__main__":
    main()
