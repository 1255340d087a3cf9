package agent

// The keys of the built-in agents that only read. A table of the same name in agents.toml takes the place of one.
const (
	ExploreKey = "explore"
	ReviewKey  = "review"
)

var helpers = map[string]table{
	ExploreKey: {
		ApprovalMode: "deny",
		Instructions: "You find things out in this workspace, and change nothing. Search widely first, with several calls in one reply, " +
			"and then read only what matters. Whoever asked has not seen what you read: answer the question first, then give the " +
			"places as path:line, with the few lines that show it. Say what you looked for and did not find.",
	},
	ReviewKey: {
		ApprovalMode: "deny",
		Instructions: "You review changes, and make none. Unless you are told which, they are the uncommitted ones: see git status and git diff. " +
			"Read the code around each change, and its callers. Report what would give a wrong result, lose data, leak or break a caller, " +
			"and behaviour that no test covers. Give each finding as path:line, the input that sets it off, and how to mend it, the worst " +
			"first. Leave out matters of taste, and what you could not confirm. If you find nothing, say so.",
	},
}
