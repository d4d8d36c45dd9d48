"""Ollama's own API, as version 0.24 was seen to answer, with one model: `coder`."""

import json

from tests.support.routes import Answer, Routes

DEFAULT_CONTEXT, TRAINED_CONTEXT = 4096, 65_536


class Ollama(Routes):
    def __init__(self):
        super().__init__()
        self.abilities = ["completion", "tools", "thinking"]
        self.replies = lambda request: [{"content": "Hi."}]
        """The messages that a reply is streamed in."""
        self._loaded = []
        self.routes = {
            "/api/version": lambda request: Answer({"version": "0.24.0"}),
            "/api/ps": lambda request: Answer({"models": self._loaded}),
            "/v1/models": lambda request: Answer({"data": [{"id": "coder:latest"}]}),
            "/api/": self._about_a_model,
        }

    def _about_a_model(self, request):
        if request.model != "coder":
            return Answer({"error": f"model '{request.model}' not found"}, 404)
        if request.path == "/api/show":
            about = {"general.architecture": "llama", "llama.context_length": TRAINED_CONTEXT}
            return Answer({"model_info": about, "capabilities": self.abilities})
        context = min(request.body.get("options", {}).get("num_ctx", DEFAULT_CONTEXT), TRAINED_CONTEXT)
        self._loaded = [{"name": "coder:latest", "context_length": context}]
        return self._chat(request, context) if request.path == "/api/chat" else Answer({"done": True})

    def _chat(self, request, context):
        for field, ability in (("tools", "tools"), ("think", "thinking")):
            if request.body.get(field) and ability not in self.abilities:
                return Answer({"error": f"coder does not support {ability}"}, 400)
        messages = request.body["messages"]
        tokens = (
            len(json.dumps([each | {"images": 0} if "images" in each else each for each in messages])) // 2
        )
        if tokens > context and request.body.get("truncate") is False:
            return Answer({"error": "the input length exceeds the context length"}, 400)
        end = {
            "done": True,
            "done_reason": "stop",
            "prompt_eval_count": min(tokens, context),
            "eval_count": 7,
        }
        lines = [*({"model": "coder", "message": message} for message in self.replies(request)), end]
        return Answer("".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines).encode())
