package tui

const (
	// MaxHistory is how many earlier prompts the Up key reaches.
	MaxHistory = 200
	// MaxCompletedFiles is the most files of a workspace that the TUI offers after @ or in the palette. Others can still be typed.
	MaxCompletedFiles = 50_000
)
