// Package docs is the manual, which the binary holds and renders a page at a time.
package docs

import (
	"embed"
	"io/fs"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"rollcall/domain/fault"
)

// Index names the page that lists the others.
const Index = "README"

//go:embed *.md images
var files embed.FS

// Page is a page of the manual.
type Page struct {
	Title string
	// HTML is all that follows the title.
	HTML string
}

// Render returns the page of a name, which is its file's without ".md". Links and pictures
// within the manual go through address, as "rollouts#guards" or "images/editor.png".
func Render(name string, address func(target string) string) (Page, error) {
	source, err := files.ReadFile(name + ".md")
	if err != nil {
		return Page{}, fault.New(fault.NotFound, "The manual has no page %.80q; start from its index.", name)
	}
	title, body, _ := strings.Cut(string(source), "\n")
	source = []byte(body)
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))
	tree := markdown.Parser().Parse(text.NewReader(source))
	relink(tree, address)
	var html strings.Builder
	err = markdown.Renderer().Render(&html, source, tree)
	return Page{Title: strings.TrimPrefix(title, "# "), HTML: scrollable.Replace(html.String())}, err
}

// scrollable lets a keyboard scroll what may be wider than the screen. These tags can only be the renderer's, which escapes the text.
var scrollable = strings.NewReplacer(
	"<pre>", `<pre tabindex="0">`,
	"<table>", `<div class="scroll" tabindex="0"><table>`,
	"</table>", "</table></div>",
)

func relink(tree ast.Node, address func(string) string) {
	resolve := func(destination []byte) []byte {
		target := string(destination)
		if strings.HasPrefix(target, "#") || strings.Contains(target, ":") {
			return destination
		}
		return []byte(address(strings.Replace(target, ".md", "", 1)))
	}
	_ = ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // fails only if this function does
		if link, isLink := node.(*ast.Link); isLink && entering {
			link.Destination = resolve(link.Destination)
		}
		if image, isImage := node.(*ast.Image); isImage && entering {
			image.Destination = resolve(image.Destination)
		}
		return ast.WalkContinue, nil
	})
}

// Files returns the pages as they are written, and their pictures under "images".
func Files() fs.FS { return files }
