//! A model that calls tools, in the protocol that it is asked in, and an MCP server over HTTP.

use serde_json::{Value, json};

use crate::{Reply, Request, usage};

/// The model signs its thinking with this, and expects it back.
pub const SIGNATURE: &str = "c2lnbmVk";

impl Request {
    fn is_gemini(&self) -> bool {
        self.json["contents"].is_array()
    }

    fn is_anthropic(&self) -> bool {
        self.uri.ends_with("/messages")
    }

    pub fn turns(&self) -> &[Value] {
        self.json[if self.is_gemini() { "contents" } else { "messages" }].as_array().unwrap()
    }

    /// How often the model has replied in this conversation.
    pub fn replies(&self) -> usize {
        self.turns().iter().filter(|turn| turn["role"] == "assistant" || turn["role"] == "model").count()
    }

    pub fn system(&self) -> &str {
        let places = ["/system", "/systemInstruction/parts/0/text", "/messages/0/content"];
        places.iter().find_map(|place| self.json.pointer(place)?.as_str()).unwrap()
    }

    /// Every result of a tool in the conversation.
    pub fn results(&self) -> Vec<&str> {
        let of_part = |part: &'_ Value| -> Option<&'static str> {
            let places = ["/functionResponse/response/output", "/functionResponse/response/error"];
            (part["type"] == "tool_result")
                .then_some("/content")
                .or(places.into_iter().find(|it| part.pointer(it).is_some()))
        };
        let mut results = Vec::new();
        for turn in self.turns() {
            results.extend(turn["content"].as_str().filter(|_| turn["role"] == "tool"));
            let parts = turn["content"].as_array().or(turn["parts"].as_array()).into_iter().flatten();
            results.extend(parts.filter_map(|part| part.pointer(of_part(part)?)?.as_str()));
        }
        results
    }
}

impl Reply {
    /// Says `text`, and makes the calls. Arguments that are a string are sent as that text, where the protocol can.
    pub fn agent(request: &Request, text: &str, calls: &[(&str, Value)]) -> Self {
        let id = |index: usize| format!("call_{}_{index}", request.replies());
        let calls: Vec<Call<'_>> = calls
            .iter()
            .enumerate()
            .map(|(index, (name, arguments))| Call { id: id(index), name, arguments })
            .collect();
        if request.is_gemini() {
            gemini(text, &calls, request.uri.contains("alt=sse"))
        } else if request.is_anthropic() {
            anthropic(text, &calls, request.json["stream"] == true)
        } else {
            openai(text, &calls, request.json["stream"] == true)
        }
    }
}

struct Call<'a> {
    id: String,
    name: &'a str,
    arguments: &'a Value,
}

impl Call<'_> {
    /// The arguments' text, in the two pieces in which a stream sends it.
    fn halves(&self) -> [String; 2] {
        let text = self.arguments.as_str().map_or_else(|| self.arguments.to_string(), str::to_owned);
        let (start, end) = text.split_at(text.floor_char_boundary(text.len() / 2));
        [start.to_owned(), end.to_owned()]
    }
}

fn openai(text: &str, calls: &[Call<'_>], is_stream: bool) -> Reply {
    let finish_reason = if calls.is_empty() { "stop" } else { "tool_calls" };
    let written = |index: usize, arguments: &str| {
        let function = json!({"name": calls[index].name, "arguments": arguments});
        json!({"index": index, "id": calls[index].id, "type": "function", "function": function})
    };
    if !is_stream {
        let tool_calls: Value = (0..calls.len()).map(|index| written(index, &calls[index].halves().concat())).collect();
        let message = json!({"content": Some(text).filter(|text| !text.is_empty()), "tool_calls": tool_calls});
        return Reply::json(
            json!({"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage()}),
        );
    }
    let fragments = calls.iter().enumerate().flat_map(|(index, call)| {
        let [start, end] = call.halves();
        [written(index, &start), json!({"index": index, "function": {"arguments": end}})]
    });
    let deltas = [json!({"content": text})].into_iter().chain(fragments.map(|it| json!({"tool_calls": [it]})));
    let end = json!({"choices": [{"delta": {}, "finish_reason": finish_reason}], "usage": usage()});
    Reply::events(deltas.map(|delta| json!({"choices": [{"delta": delta}]})).chain([end]))
}

fn anthropic(text: &str, calls: &[Call<'_>], is_stream: bool) -> Reply {
    let stop_reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    let usage = json!({"input_tokens": 10, "output_tokens": 5});
    let tool_use =
        |call: &Call<'_>, input: &Value| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input});
    if !is_stream {
        let said = [
            json!({"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}),
            json!({"type": "text", "text": text}),
        ];
        let content: Value = said.into_iter().chain(calls.iter().map(|call| tool_use(call, call.arguments))).collect();
        return Reply::json(json!({"content": content, "stop_reason": stop_reason, "usage": usage}));
    }
    let thinking = vec![
        json!({"type": "thinking_delta", "thinking": "Hm."}),
        json!({"type": "signature_delta", "signature": SIGNATURE}),
    ];
    let said = [
        (json!({"type": "thinking", "thinking": ""}), thinking),
        (json!({"type": "text", "text": ""}), vec![json!({"type": "text_delta", "text": text})]),
    ];
    let called = calls.iter().map(|call| {
        (
            tool_use(call, &json!({})),
            call.halves().map(|half| json!({"type": "input_json_delta", "partial_json": half})).to_vec(),
        )
    });
    let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
    for (index, (block, deltas)) in said.into_iter().chain(called).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}));
    Reply::events(events)
}

fn gemini(text: &str, calls: &[Call<'_>], is_stream: bool) -> Reply {
    let mut called: Vec<Value> =
        calls.iter().map(|it| json!({"functionCall": {"name": it.name, "args": it.arguments}})).collect();
    // Of parallel calls, only the first is signed.
    called.iter_mut().take(1).for_each(|first| first["thoughtSignature"] = SIGNATURE.into());
    let parts: Vec<Value> = [json!({"text": text})].into_iter().chain(called).collect();
    let last = |parts: &[Value]| {
        let usage = json!({"promptTokenCount": 10, "candidatesTokenCount": 5});
        json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}], "usageMetadata": usage})
    };
    if !is_stream {
        return Reply::json(last(&parts));
    }
    let pieces = parts.iter().map(|part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}));
    Reply::events(pieces.chain([last(&[json!({"text": ""})])]))
}

/// Answers as an MCP server with these tools, each of which returns its own arguments.
pub fn mcp_reply(request: &Request, tools: &Value) -> Reply {
    let (id, params) = (&request.json["id"], &request.json["params"]);
    let result = match request.json["method"].as_str() {
        None => return Reply::text(405, ""),
        _ if id.is_null() => return Reply::text(202, ""),
        Some("initialize") => {
            json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "fake", "version": "1"}})
        }
        Some("tools/list") => json!({"tools": tools}),
        Some("tools/call") => json!({"content": [{"type": "text", "text": params["arguments"].to_string()}]}),
        Some(_) => {
            return Reply::json(
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}}),
            );
        }
    };
    Reply::json(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}
