package files

import "time"

const (
	// MaxPageBytes is the most text that one call to read_file, list_files or
	// search_files returns. The result says how to get the rest.
	MaxPageBytes = 28 << 10
	// MaxReadBytes is the largest file that read_file opens or search_files searches.
	MaxReadBytes = 80 << 20
	// MaxOpenBytes is how much of files the file tools of all runs work on at once. The other calls wait their turn.
	MaxOpenBytes = 96 << 20
	// MaxEditBytes is the largest file that write_file or edit_file changes or makes.
	MaxEditBytes = 16 << 20
	// MaxPatchFiles is the most files that one call to apply_patch names. Together they are bound by MaxEditBytes.
	MaxPatchFiles = 200
	// MaxListed is the most paths that list_files returns.
	MaxListed = 1000
	// MaxMatches is the most matching lines that search_files returns.
	MaxMatches = 200
	// MaxWalkTime is how long list_files and search_files look before they
	// return what they have found.
	MaxWalkTime = 30 * time.Second
	// MaxLineBytes is how much of a matching line search_files shows, around the match.
	MaxLineBytes = 400
)
