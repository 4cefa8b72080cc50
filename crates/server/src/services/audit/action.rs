//! What the audit log records.

macro_rules! actions {
    ($($variant:ident $key:literal $label:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Action {
            $($variant,)*
        }

        impl Action {
            /// It is `None` for an action of a later release.
            pub fn of_key(key: &str) -> Option<Self> {
                match key {
                    $($key => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The action as it is stored, and as programs read it.
            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$variant => $key,)*
                }
            }

            /// The action as people read it.
            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$variant => $label,)*
                }
            }
        }
    };
}

actions! {
    BudgetReached "budget.reached" "Budget reached",
    BudgetSet "budget.set" "Budget set",
    ConnectionChanged "connection.changed" "Connection changed",
    ConnectionCreated "connection.created" "Connection created",
    ConnectionDeleted "connection.deleted" "Connection deleted",
    ConnectionRepointed "connection.repointed" "Connection pointed elsewhere",
    ConnectionShared "connection.shared" "Sharing of a connection changed",
    ConnectionSharedIn "connection.sharedIn" "Connection shared with this workspace",
    ConnectionWithdrawn "connection.withdrawn" "Shared connection taken away",
    DraftDiscarded "draft.discarded" "Draft discarded",
    FlowAccess "flow.access" "Flow access changed",
    FlowDeleted "flow.deleted" "Flow deleted",
    FlowLive "flow.live" "Version went Live",
    FlowOverridden "flow.overridden" "Gate overridden",
    FlowPublishInstantly "flow.publishInstantly" "Publish instantly changed",
    FlowRenamed "flow.renamed" "Flow renamed",
    GateChanged "gate.changed" "Test set settings changed",
    GateConnectionChanged "gate.connectionChanged" "Gated connection changed",
    GateLowered "gate.lowered" "Gate lowered",
    GateOff "gate.off" "Gate turned off",
    GateOn "gate.on" "Gate turned on",
    GateTestSetChanged "gate.testSetChanged" "Test set changed",
    InvitationRevoked "invitation.revoked" "Invitation revoked",
    KeyChanged "key.changed" "API key changed",
    KeyCreated "key.created" "API key created",
    KeyDeleted "key.deleted" "API key deleted",
    KnowledgeChanged "knowledge.changed" "Knowledge changed",
    KnowledgeDeleted "knowledge.deleted" "Knowledge base deleted",
    MemberAdded "member.added" "Member added",
    MemberChanged "member.changed" "Member's role changed",
    MemberInvited "member.invited" "Member invited",
    MemberRemoved "member.removed" "Member removed",
    MessagesDeleted "messages.deleted" "Messages deleted",
    PasswordChanged "password.changed" "Password changed",
    PasswordReset "password.reset" "Password reset",
    RoleChanged "role.changed" "Role changed",
    RoleCreated "role.created" "Role created",
    RoleDeleted "role.deleted" "Role deleted",
    ScheduleDeleted "schedule.deleted" "Schedule deleted",
    ScheduleSaved "schedule.saved" "Schedule saved",
    ScoringSet "scoring.set" "Live scoring set",
    SecretKeyRotated "secretKey.rotated" "Secret key rotated",
    WorkspaceChanged "workspace.changed" "Workspace changed",
    WorkspaceCreated "workspace.created" "Workspace created",
    WorkspaceDeleted "workspace.deleted" "Workspace deleted",
}

impl Action {
    pub fn weakens_a_gate(self) -> bool {
        matches!(self, Self::FlowOverridden | Self::GateOff | Self::GateLowered | Self::GateConnectionChanged)
    }
}
