// Package markdown keeps text from being read as Markdown.
package markdown

import "strings"

// Code returns a code span that shows text. Links, HTML and @mentions have no effect in one.
func Code(text string) string {
	fence, pad := "`", ""
	for strings.Contains(text, fence) {
		fence, pad = fence+"`", " "
	}
	return fence + pad + text + pad + fence
}
