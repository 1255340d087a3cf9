package document

import "time"

const (
	// MaxBytes is the largest PDF, Word or Excel file that is read.
	MaxBytes = 64 << 20
	// MaxUnpackedBytes is the most that the text and cells of a Word or Excel file may unpack to. Pictures do not count.
	MaxUnpackedBytes = 128 << 20
	// MaxTextBytes is the most text that is taken from a document at once.
	MaxTextBytes = 16 << 20
	// MaxPDFMemoryBytes is the most memory that one PDF may need.
	MaxPDFMemoryBytes = 512 << 20
	// MaxReaders is how many documents are read at once. The others wait their turn.
	MaxReaders = 2
	// Timeout is how long reading one document may take, its wait included.
	Timeout = time.Minute
)
