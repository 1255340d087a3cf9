package prompt

import "github.com/palyra/palyra/pkg/model"

// Examples show each everyday tool in use. Only a model whose template has no tools gets them.
var Examples = []model.Example{
	{
		Request: "Run make test",
		Steps:   []model.Step{{Tool: "shell", Input: `{"command":"make test"}`, Result: "12 passed"}},
		Answer:  "All 12 tests passed.",
	},
	{
		Request: "What is in this project?",
		Steps:   []model.Step{{Tool: "list_files", Input: `{}`}},
	},
	{
		Request: "Where is TODO mentioned?",
		Steps:   []model.Step{{Tool: "search_files", Input: `{"pattern":"TODO"}`}},
	},
	{
		Request: "Make Bob the editor in team.md",
		Steps: []model.Step{
			{Tool: "read_file", Input: `{"path":"team.md"}`, Result: "author: Ann\neditor: Joe"},
			{
				Tool:   "edit_file",
				Input:  `{"path":"team.md","old_text":"editor: Joe","new_text":"editor: Bob"}`,
				Result: "Edited team.md.",
			},
		},
		Answer: "Bob is now the editor in team.md.",
	},
	{
		Request: "Save the text good morning as greeting.txt",
		Steps:   []model.Step{{Tool: "write_file", Input: `{"path":"greeting.txt","content":"good morning\n"}`}},
	},
	{
		Request: "Who painted the Mona Lisa?",
		Answer:  "Leonardo da Vinci.",
	},
	{
		Request: "What does dates.txt say about the trip?",
		Steps:   []model.Step{{Tool: "read_file", Input: `{"path":"dates.txt"}`, Result: "Party: 3 May\nTrip: 9 June"}},
		Answer:  "The trip is on 9 June.",
	},
}
