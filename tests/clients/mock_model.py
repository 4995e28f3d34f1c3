"""Runs one client against a scripted model on loopback, and records its requests. Started in a network namespace.

The job comes on standard input: the client's name, command and environment, and the tool calls to make in turn.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 18080  # the namespace is ours alone
ADDRESS = f"http://127.0.0.1:{PORT}"
DONE = "All done."
SUBTASK = "Look over the code for me."
SUMMARY_SIGNS = ("You are the component that summarizes", "You are performing a CONTEXT CHECKPOINT COMPACTION")


def claude_events(call, number, text, tokens):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def codex_events(call, number, text, tokens):
    if not call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    elif isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": call[0], "input": call[1]}
    else:
        namespace, _, name = call[0].rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name, "arguments": json.dumps(call[1])}
        item |= {"namespace": namespace} if namespace else {}
    response = {"id": f"resp_{number}"}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def gemini_events(call, number, text, tokens):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": tokens, "totalTokenCount": tokens}}]


def opencode_events(call, number, text, tokens):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return [{"id": f"c{number}", "choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 1}}]


DIALECTS = {
    "claude": ("/v1/messages", claude_events),
    "codex": ("/v1/responses", codex_events),
    "gemini": ("enerateContent", gemini_events),
    "opencode": ("/v1/chat/completions", opencode_events),
}


def is_from_subagent(job, body):
    """A sub-agent is told its task, and not what the person asked."""
    return SUBTASK.encode() in body and job["prompt"].encode() not in body


def is_agents_turn(request):
    """The others ask for a title or a summary. Several clients leave the tools in, to keep their cache."""
    if request.get("tool_choice") == "none" or any(sign in str(request) for sign in SUMMARY_SIGNS):
        return False
    # Codex lists the tools of its default model in the input.
    listed = [item.get("tools") for item in request.get("input", []) if item.get("type") == "additional_tools"]
    return bool(request.get("tools")) or any(listed)


def serve(job, requests, subagent_requests):
    ending, events_for = DIALECTS[job["client"]]

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if not self.path.partition("?")[0].endswith(ending):
                return self.send_error(404)
            request = json.loads(body)
            is_turn = is_agents_turn(request)
            seen, calls = requests, job["calls"]
            if is_from_subagent(job, body):
                seen, calls = subagent_requests, job["subagent_calls"]
            seen.extend([request] * is_turn)
            call = calls.pop(0) if is_turn and calls else None
            text = DONE if is_turn else "<state_snapshot>A summary.</state_snapshot>"
            events = events_for(
                call, f"{job['run']}_{len(requests)}_{len(subagent_requests)}", text, job["tokens"] if call else 10
            )
            is_stream = ":generateContent" not in self.path
            self.send_response(200)
            self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
            self.end_headers()
            for event in events:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write((f"{name}data: {json.dumps(event)}\n\n" if is_stream else json.dumps(event)).encode())
            return self.wfile.write(b"data: [DONE]\n\n" if job["client"] == "opencode" else b"")

        def do_GET(self):
            self.send_error(404)

        def log_message(self, *_):
            pass

    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", PORT), Model).serve_forever, daemon=True).start()


if __name__ == "__main__":
    job, requests, subagent_requests = json.load(sys.stdin), [], []
    serve(job, requests, subagent_requests)
    done = subprocess.run(
        job["command"], env=job["env"], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=150
    )
    json.dump(
        {"requests": requests, "subagent_requests": subagent_requests, "output": done.stdout + done.stderr}, sys.stdout
    )
