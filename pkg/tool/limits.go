package tool

// MaxFound is how many tools one find_tools shows. It says how many more match.
const MaxFound = 12
