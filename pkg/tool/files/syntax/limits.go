package syntax

// MaxBytes is the largest file whose syntax is checked after an edit.
const MaxBytes = 1 << 20
