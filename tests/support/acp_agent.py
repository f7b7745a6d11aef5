"""An agent that speaks ACP and nothing else, with a model that follows its first argument.

That is a JSON object with any of: `updates` to send in place of an answer, the `result` of a
prompt, an `error` for `session/new`, the `models` to offer, and `http`, if it takes MCP servers.
It appends each message that it gets to the file in its second argument.
"""

import json
import sys
import urllib.request

script, received = json.loads(sys.argv[1]), sys.argv[2]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with open(received, "a") as file:
        file.write(line)
    return json.loads(line)


def prompt():
    said = {"type": "text", "text": "It follows.\nANSWER: yes\nCONFIDENCE: 0.8"}
    for update in script.get(
        "updates", [{"sessionUpdate": "agent_message_chunk", "content": said}]
    ):
        if "method" in update:
            send(id="asked", **update)
            receive()
        else:
            send(method="session/update", params={"sessionId": "s", "update": update})
    return script.get("result", {"stopReason": "end_turn"})


def list_tools(server):
    headers = {header["name"]: header["value"] for header in server["headers"]}
    headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    direct.open(urllib.request.Request(server["url"], body, headers)).read()


def new_session():
    for server in request["params"]["mcpServers"]:
        list_tools(server)
    models = [{"modelId": name, "name": name} for name in script.get("models", [])]
    listed = models and {"currentModelId": models[0]["modelId"], "availableModels": models}
    return {"sessionId": "s"} | ({"models": listed} if listed else {})


def initialize():
    able = {"mcpCapabilities": {"http": script.get("http", False)}}
    return {"protocolVersion": 1, "agentCapabilities": able}


METHODS = {
    "initialize": initialize,
    "session/new": new_session,
    "session/set_model": dict,
    "session/prompt": prompt,
}
while True:
    request = receive()
    if request["method"] == "session/new" and "error" in script:
        send(id=request["id"], error=script["error"])
    else:
        send(id=request["id"], result=METHODS[request["method"]]())
