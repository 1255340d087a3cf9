package sensitive

// MaxValues is how many secrets of one credential file are masked wherever else they turn up.
const MaxValues = 500
