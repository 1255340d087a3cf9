package schedule

import "time"

const (
	// MinInterval is the shortest interval of a routine.
	MinInterval = time.Second
	// MaxInterval is the longest interval of a routine.
	MaxInterval = 10 * 366 * 24 * time.Hour
	// MaxPreview is the most times that one preview of a schedule gives.
	MaxPreview = 10000
)
