package compact

// MaxPieces is the most model calls for one summary. History too long for that
// many has its oldest part extracted without a model.
const MaxPieces = 24
