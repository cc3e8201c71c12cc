"""What differs from service to service: the names of fields, and the wording of errors."""

# Thinking goes back in the field that it came in: Ollama and vLLM use the second.
THOUGHTS = ("reasoning_content", "reasoning")
# Some servers refuse a request that lacks one of these, and others one that has it.
ECHOES = (*THOUGHTS, "reasoning_details", "thought_signature")
# What Gemini takes for a call that it did not write itself.
SKIP = {"google": {"thought_signature": "skip_thought_signature_validator"}}
BRIDGE = {"role": "assistant", "content": "OK."}  # what Mistral needs between a tool and the user

# Patterns for an error's text, in lower case.
OVERFLOW = (
    r"context[ _](length|size|window|limit)|prompt is too long|maximum model length|"
    r"too many (input )?tokens in|n_ctx|input token count.{0,20} exceeds"
)
WINDOW = r"(?:context length (?:is|of only|of)|context size \(|n_ctx:|tokens >|\): limit) ?(\d+)"
# One request, with its cap, is over a plan's tokens a minute, so no wait helps (Groq, OpenAI).
OVER_THE_PLAN = r"request too large.*limit \d+, requested"
QUOTA = r"insufficient_quota|billing_(error|hard)|credit balance|current quota|(spend|usage).limit"
NO_MODEL = (
    r"model.{0,200}(not.found|not exist)|(invalid|unknown|no such) model|not a valid model|^model:"
)
TOOLS = r"\btools?\b|tool.(choice|use|call)|function.call"
REFUSED = r"support|require|enable|unknown|unrecogni|unexpected|not (permitted|allowed|available)"
UNWANTED = r"unsupported|not (permitted|allowed|supported)|unknown|unrecogni"
ORDER = r"after role|message_order"  # Mistral's, which names the role "tool"
BAD_CALL = r"(error parsing|failed to parse) tool call|tool_use_failed"  # the model's own mistake
TEMPORARY = r"overloaded|rate.limit|server.error|api_error|timeout|unavailable"
