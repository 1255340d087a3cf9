package prompt

import "github.com/palyra/palyra/pkg/safety/policy"

// Rights is what a run may do.
type Rights struct {
	Mode policy.Mode
	// Sandboxed says that commands are confined.
	Sandboxed bool
	// Offline says that confined commands have no network.
	Offline bool
	// Reviewed says that a person is there to accept a plan.
	Reviewed bool
	// Subtask says that the run answers to another.
	Subtask bool
}

const (
	sandboxNote = ` Commands run in a sandbox: they write only to the workspace and $TMPDIR, and `
	proxyNote   = `reach hosts through a proxy. Install and download there: the user is asked about a new host. ` +
		`The user and the browser reach a background job's ports.`
	offlineNote = `have no network, so an install or a download needs "unsandboxed": true.`
)

// Mode tells the model what runs unasked.
func Mode(r Rights) string {
	sandbox := " Commands have no sandbox here."
	switch {
	case r.Sandboxed && r.Offline:
		sandbox = sandboxNote + offlineNote
	case r.Sandboxed:
		sandbox = sandboxNote + proxyNote
	}
	switch r.Mode {
	case policy.Deny:
		return planning(r)
	case policy.Ask:
		return "Approval mode: ask. Reads run unasked. Each edit, and each command that does more than read, " +
			"waits for the user, so make few and whole ones." + sandbox
	case policy.Allow:
		return "Approval mode: allow. Every call runs unasked, so take care with what cannot be undone." + sandbox
	}
	return "Approval mode: auto. Reads, edits in the workspace and sandboxed commands run unasked, and the user can undo them. " +
		"Leaving the sandbox, pushing and using credentials wait for the user." + sandbox
}

func planning(r Rights) string {
	const rules = "You can read and search, and run commands that only read, such as ls, grep and git diff. " +
		"Edits and all other commands are refused, tests too. "
	const plan = "If the request needs changes, find out what they are, and end with a plan: " +
		"the files, what changes in each, and how you will check it. "
	switch {
	case r.Subtask:
		return "This task is read-only. " + rules + "Answer with what you find."
	case r.Reviewed:
		return "You are in plan mode. " + rules + plan + "Give it to submit_plan. Once the user accepts it, you can carry it out."
	}
	return "You are in plan mode. " + rules + plan + "Give it as your answer."
}

// OutputSchema tells the model what form its answer must have.
func OutputSchema(schema string) string {
	return "A program reads your last message. Once the work is done, make that one JSON value and nothing else, " +
		"valid under this JSON Schema:\n" + schema
}

// Copy tells the model that its workspace is a copy of origin.
func Copy(origin string, subtask bool) string {
	back := "The user reviews your changes and merges them, committed or not."
	if subtask {
		back = "Once you have answered, your changes are merged into the workspace of the agent that asked you."
	}
	return "Your workspace is a private copy of " + origin + ". Where a path in that folder is named, use the same one in the copy. " +
		back + " Files that git ignores are not merged."
}

// Goal tells the model what must be true at the end.
func Goal(command string) string {
	return "When you have answered, this command is run, and you go on until it succeeds:\n" + command +
		"\nMend the cause of a failure. Don't weaken the check: the user is shown each test file that you change."
}
