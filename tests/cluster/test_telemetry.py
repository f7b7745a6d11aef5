import re
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from durable_debate.system.ports import free_port
from support.homes import says, until


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = ExportTraceServiceRequest.FromString(
            self.rfile.read(int(self.headers["content-length"]))
        )
        self.server.spans += [
            s for r in sent.resource_spans for scope in r.scope_spans for s in scope.spans
        ]
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def test_a_worker_serves_metrics_by_agent_and_sends_one_trace_for_a_debate(fleet, shared_home):
    collector, address = HTTPServer(("127.0.0.1", 0), Collector), f"127.0.0.1:{free_port()}"
    collector.spans = spans = []
    threading.Thread(target=collector.serve_forever, daemon=True).start()
    otel = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
    home = fleet.home(**otel, OTEL_BSP_SCHEDULE_DELAY="100", no_proxy="127.0.0.1")
    fleet.worker(home, "--metrics", address)
    script = shared_home.script({"practical/*": [{"exit": 1}, says("yes")], "*": says("yes")})

    record = home.json(
        "Q?",
        "--description",
        "A secret plan.",
        "-a",
        script.agent.replace("scripted", "priced"),
        "--choices",
        "yes,no",
    )

    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://{address}/metrics"
    ) as page:
        lines = page.read().decode()

    def total(name):
        return sum(map(float, re.findall(rf'^\w*{name}{{.*agent="priced".*}} (.+)', lines, re.M)))

    assert (total("debate_turns"), total("debate_retries"), total("debate_call_latency_count")) == (
        3,
        1,
        4,
    )
    assert total("debate_tokens") == record["total_tokens"]
    assert total("debate_cost_microusd") == round(record["cost_usd"] * 1e6)
    root = until(
        lambda: next((s for s in spans if s.name == "RunWorkflow:Debate"), None), "a trace"
    )
    turns = [span for span in spans if span.name == "RunActivity:take_debate_turn"]
    assert [span.trace_id for span in turns] == [root.trace_id] * 4
    assert "secret" not in lines + str(spans)
    assert "Give a free IP:PORT" in home.debate("worker", "--metrics", address, code=2).err
    collector.shutdown()
