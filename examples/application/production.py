"""Answers one customer as the deployed agent would, sends the trace, and prints the trace's id."""

import json
import sys

import agent
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("orders")
question = sys.argv[1]

with tracer.start_as_current_span("answer", attributes={"input.value": question, "session.id": "chat-1"}) as root:
    reply = agent.answer(question, {})
    root.set_attribute("output.value", reply["answer"])
    for call in reply["toolCalls"]:
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call["name"],
            "gen_ai.tool.call.arguments": json.dumps(call["arguments"]),
            "gen_ai.tool.call.result": call["result"],
        }
        tracer.start_span(call["name"], attributes=attributes).end()

provider.shutdown()
print(f"{root.get_span_context().trace_id:032x}")
