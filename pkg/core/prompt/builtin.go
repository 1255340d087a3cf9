package prompt

const initText = `Write an AGENTS.md at the top of the workspace, for coding agents that are new to this repository. ` +
	`If there is one, improve it and keep what is still true. Take in what a CLAUDE.md, CONTRIBUTING.md, ` +
	`.cursorrules or .github/copilot-instructions.md says.

Read the README, the build files and the CI configuration, and sample the code and the tests. Then write down ` +
	`only what would save an agent a mistake or a search:
- the commands to build, lint, run all tests and run one test; try those that are quick
- the layout, where the folders' names don't tell it
- conventions that differ from the language's usual ones, and files that are generated

Keep it under 60 lines. Leave out general advice, and anything that you did not see for yourself.`

const reviewText = `Review changes to this repository. Change no file.

With nothing after /review, the changes are the uncommitted work: git diff HEAD, and the untracked files in git status. ` +
	`If there is none, they are this branch's commits since it left the main branch. ` +
	`With the name of the branch that this one will be merged into, they are git diff NAME...HEAD. ` +
	`With the name of any other branch, they are git diff HEAD...NAME. ` +
	`With a commit or a range, they are that. Other words say what to look at most.

Read enough of the code around each change to judge it, its callers too. Look for wrong results, lost data, ` +
	`security holes, broken callers and missing tests. Report only faults that these changes bring in and that you have ` +
	`checked, the worst first. Give each its file and line, the input that shows it, and the fix. If you find none, say so.`

// builtIn returns the commands that every workspace has, unless it has its own of the same name.
func builtIn() []Command {
	fixed := func(body string) func() string { return func() string { return body } }
	nowhere := author{bounds: []string{}}
	return []Command{
		{Name: "init", Description: "Draft an AGENTS.md for this repository", by: nowhere, body: fixed(initText)},
		{Name: "review", Hint: "[branch]", Description: "Review the uncommitted work, or a branch", by: nowhere, body: fixed(reviewText)},
	}
}
