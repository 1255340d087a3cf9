package ntfy

// MaxParts is how many notifications a long message becomes on ntfy. The rest is left to the console.
const MaxParts = 4
