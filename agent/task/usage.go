package task

// Usage counts what model calls consumed.
type Usage struct {
	Calls int `json:"calls"`
	// InputTokens includes the tokens read from and written to the cache.
	InputTokens      int64 `json:"input_tokens"`
	CachedTokens     int64 `json:"cached_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	// CostUSD covers the calls whose price is known.
	CostUSD float64 `json:"cost_usd"`
	// UnpricedTokens were used at an unknown price. They are not free.
	UnpricedTokens int64 `json:"unpriced_tokens"`
}

// Tokens is the sum of input and output.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		Calls:            u.Calls + v.Calls,
		InputTokens:      u.InputTokens + v.InputTokens,
		CachedTokens:     u.CachedTokens + v.CachedTokens,
		CacheWriteTokens: u.CacheWriteTokens + v.CacheWriteTokens,
		OutputTokens:     u.OutputTokens + v.OutputTokens,
		CostUSD:          u.CostUSD + v.CostUSD,
		UnpricedTokens:   u.UnpricedTokens + v.UnpricedTokens,
	}
}
