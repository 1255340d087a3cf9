package ignore

// MaxFileBytes is the size of the largest .gitignore that is applied. A larger one ignores nothing.
const MaxFileBytes = 1 << 20
