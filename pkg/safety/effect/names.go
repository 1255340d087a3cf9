package effect

// NamesOf returns the names by which a user's rule or hook may mean a tool. Some models are given
// apply_patch in place of edit_file, and that must not be a way round what was set up for the others.
func NamesOf(tool string) []string {
	if tool == "apply_patch" {
		return []string{tool, "edit_file", "write_file"}
	}
	return []string{tool}
}
