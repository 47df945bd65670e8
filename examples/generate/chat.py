"""Streams a model's answer to a prompt. It tokenises, and the program `generate` does the rest."""

import argparse
import subprocess
import sys
import tempfile

import torch
import transformers

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL, help="whose tokeniser to use")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="generate, with its arguments")
    given = parser.parse_args()
    if not given.command:
        parser.error("expected the path of generate, and its arguments")
    tokenizer = transformers.AutoTokenizer.from_pretrained(given.model)
    message = {"role": "user", "content": input("> ") if sys.stdin.isatty() else sys.stdin.read()}
    prompt = tokenizer.apply_chat_template([message], add_generation_prompt=True, return_dict=False)
    streamer = transformers.TextStreamer(tokenizer, skip_special_tokens=True)
    with tempfile.TemporaryFile("w+") as tokens:
        print(*prompt, file=tokens)
        tokens.seek(0)
        command = [*given.command, "--stop", str(tokenizer.eos_token_id)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, stdin=tokens, text=True, **pipes) as child:  # type: ignore[call-overload]
            for line in child.stdout:
                streamer.put(torch.tensor([int(line)]))
            streamer.end()
            sys.stderr.write(child.stderr.read())
    sys.exit(child.returncode)


if __name__ == "__main__":
    main()
