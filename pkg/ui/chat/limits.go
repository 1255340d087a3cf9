package chat

// MaxListed is the most sessions, checkpoints, models or changed files that a chat command offers or shows.
const MaxListed = 1000
