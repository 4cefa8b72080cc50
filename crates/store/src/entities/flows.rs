//! The tables of served flows, their releases, and their traffic.

use serde::{Deserialize, Serialize};

/// Everything that a version is made of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    /// A hash of the definition and the knowledge.
    pub sha: String,
    /// A `Flow`, as it serializes.
    pub definition: serde_json::Value,
    pub knowledge: Option<Pinned>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pinned {
    pub base_id: String,
    pub snapshot_id: String,
    pub hash: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Draft {
    pub content: Content,
    /// What was Live when the draft began.
    pub base_sha: Option<String>,
    /// In microseconds.
    pub updated: i64,
    pub updated_by: String,
}

/// The stretch of a session's messages that a turn was given as its history.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remembered {
    pub session_id: String,
    pub chat_type: String,
    /// The numbers of the first and of the last message.
    pub first: i64,
    pub last: i64,
}

evalgate_core::stored_as_serialized!(Content, Draft, Remembered);

record!(
    /// What is Live is not a field: it is the flow's latest version.
    owned ServedFlow in flow, "flows" {
        pub updated: crate::Timestamp,
        pub name: String,
        pub kind: String,
        pub is_public: bool,
        pub api_key_id: Option<String>,
        pub publish_instantly: bool,
        pub draft: Option<crate::Json<crate::Draft>>,
        pub suite: crate::Json<serde_json::Value>,
        /// The definition as it was last saved as text, with its comments.
        pub yaml: Option<String>,
    }
);

record!(
    /// A name that a gated flow has had. Its callers still reach that flow.
    owned FormerName in former_name, "former_names" {
        pub flow_id: String,
        pub name: String,
    }
);

record!(
    /// One time that something became Live.
    owned Version in version, "versions" {
        pub flow_id: String,
        pub number: i64,
        pub sha: String,
        pub author: String,
        pub kind: String,
        /// The run that let it through the gate.
        pub run_id: Option<String>,
        /// The owner who overrode the gate, their reason, and what the gate had said.
        pub overridden: Option<crate::Json<serde_json::Value>>,
        pub content: crate::Json<crate::Content>,
    }
);

record!(
    /// A run of a draft under its gate's own settings.
    owned Attempt in attempt, "attempts" {
        pub flow_id: String,
        pub number: i64,
        pub run_id: String,
        pub author: String,
        /// Only an attempt of an application has a revision.
        pub revision: Option<String>,
        /// What was tested.
        pub subject: crate::Json<serde_json::Value>,
        pub state: String,
        pub result: Option<crate::Json<serde_json::Value>>,
    }
);

record!(owned Schedule in schedule, "schedules" {
    pub flow_id: String,
    /// `start` runs Live for real. `live` and `draft` run the flow's suite on that version.
    pub target: String,
    pub cron: String,
    pub timezone: String,
    /// None while it is switched off.
    pub due: Option<crate::Timestamp>,
    /// The webhook's address and signing secret, encrypted.
    pub sealed: Option<String>,
    pub last_run_id: Option<String>,
    pub last_error: Option<String>,
});

record!(
    /// A webhook that has yet to be accepted.
    owned Delivery in delivery, "deliveries" {
        pub schedule_id: String,
        pub due: crate::Timestamp,
        pub tries: i32,
        pub body: String,
    }
);

record!(
    /// One execution of live traffic.
    owned Recording in recording, "recordings" {
        pub flow_id: String,
        pub version_sha: String,
        /// This is how the flow starts.
        pub start: String,
        /// Its history lacks what `remembered` leads to, so that each message is stored once.
        pub asked: crate::Json<evalgate_core::case::Case>,
        pub remembered: Option<crate::Json<crate::Remembered>>,
        pub body: crate::Json<evalgate_core::execution::Execution>,
    }
);

record!(owned ChatMessage in message, "messages" {
    pub flow_id: String,
    /// Orders a flow's messages, as their times may be equal.
    pub number: i64,
    /// `userMessage` or `apiMessage`.
    pub role: String,
    pub chat_type: String,
    pub chat_id: String,
    pub session_id: Option<String>,
    pub memory_type: Option<String>,
    pub recording_id: Option<String>,
    pub content: String,
});

record!(owned Feedback in feedback, "feedback" {
    pub flow_id: String,
    pub message_id: String,
    pub chat_id: String,
    /// `THUMBS_UP` or `THUMBS_DOWN`.
    pub rating: String,
    pub content: Option<String>,
});

record!(
    /// The rating with this id was given by a member of the team, and not by a customer.
    owned StaffRating in staff_rating, "staff_ratings" {
        pub author: String,
    }
);
