package task

// Screenshot is a picture that the model saved for reviewers. It is its word, not evidence.
type Screenshot struct {
	Name string `json:"name"`
	Image
}
