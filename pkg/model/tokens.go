package model

const (
	tokensPerImage = 1500
	tokensPerPart  = 4
)

// EstimateTokens guesses the size of a request without a tokenizer: four ASCII
// characters to a token, and one token for any other character.
func EstimateTokens(req Request) int { return estimate(req, tokensPerImage) }

// leastTokens is the estimate without images, of which a small one may cost next to nothing.
func leastTokens(req Request) int { return estimate(req, 0) }

func estimate(req Request, perImage int) int {
	n := textTokens(req.System)
	for _, t := range req.Tools {
		n += tokensPerPart + textTokens(t.Name) + textTokens(t.Description) + len(t.Schema)/4
	}
	for _, m := range req.Messages {
		for _, p := range m.Parts {
			n += tokensPerPart + textTokens(p.Text)
			switch {
			case p.Image != nil:
				n += perImage
			case p.Call != nil:
				n += textTokens(p.Call.Name) + textTokens(string(p.Call.Input))
			case p.Result != nil:
				n += textTokens(p.Result.Text) + perImage*len(p.Result.Images)
			}
		}
	}
	return n
}

func textTokens(s string) int {
	quarters := 0
	for _, r := range s {
		if quarters++; r > 0x7f {
			quarters += 3
		}
	}
	return (quarters + 3) / 4
}
