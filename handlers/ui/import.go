package ui

import (
	"errors"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/dialect"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/source"
	"rollcall/web"
)

func (h *handler) importRoutes(r chi.Router) {
	r.Get("/import", h.page(func(*http.Request) (templ.Component, error) { return web.ImportPage(), nil }))
	r.Post("/import/preview", h.page(func(r *http.Request) (templ.Component, error) { return h.reviewImport(r, "") }))
	r.Get("/import/result", h.page(func(*http.Request) (templ.Component, error) { return web.ImportedPage(), nil }))
	r.Post("/import", h.confirmImport)
}

var errNothingToImport = fault.New(fault.Invalid, "There is nothing to import; choose a file, or paste text.")

func importedFiles(r *http.Request) ([]source.File, error) {
	var files []source.File
	if r.MultipartForm != nil {
		for _, upload := range r.MultipartForm.File["files"] {
			file, err := readUpload(upload)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	if text := r.PostFormValue("text"); strings.TrimSpace(text) != "" {
		if r.PostFormValue("encoding") != "" {
			text = "\uFEFF" + text // which is UTF-8, whatever the files are
		}
		files = append(files, source.File{Name: "pasted text", Content: []byte(text)})
	}
	if len(files) == 0 {
		return nil, errNothingToImport
	}
	return files, nil
}

func importOf(r *http.Request, files []source.File) fleet.Edit {
	return fleet.Import(files, dialect.Options{
		Environment:   environmentOf(r),
		Name:          strings.TrimSpace(r.PostFormValue("name")),
		NameByFile:    true,
		Add:           r.PostFormValue("hosts") == "add",
		Encoding:      r.PostFormValue("encoding"),
		VaultPassword: dialect.JoinVaultPasswords(r.PostFormValue("vaultPassword"), r.PostFormValue("secondVaultPassword"), r.PostFormValue("thirdVaultPassword")),
	})
}

func readUpload(upload *multipart.FileHeader) (source.File, error) {
	content, err := upload.Open()
	if err != nil {
		return source.File{}, err
	}
	defer content.Close()
	return source.ReadFile(upload.Filename, content)
}

func (h *handler) reviewImport(r *http.Request, again string) (templ.Component, error) {
	preview := web.Preview{Again: again}
	files, err := importedFiles(r)
	if errors.Is(err, errNothingToImport) {
		return web.NothingToImport(), nil
	}
	if err == nil {
		preview.Plan, err = h.Fleet.Plan(r.Context(), importOf(r, files))
	}
	if errors.As(err, &preview.Refusal) {
		err = nil
	}
	encoding := r.PostFormValue("encoding")
	return templ.Join(web.EncodingChoice(encoding, preview.Refusal), web.ImportPreview(preview, dialect.TablesIn(encoding, files))), err
}

// confirmImport saves only a plan that was shown.
func (h *handler) confirmImport(w http.ResponseWriter, r *http.Request) {
	files, err := importedFiles(r)
	if err != nil {
		h.refuse(w, r, err)
		return
	}
	plan, err := h.Fleet.Apply(r.Context(), importOf(r, files).Reviewed(r.PostFormValue("plan"))) // which is stale if none was shown
	switch {
	case fault.Is(err, fault.Stale):
		h.page(func(r *http.Request) (templ.Component, error) {
			return h.reviewImport(r, "This is the plan as it stands now. Review it, and confirm again.")
		})(w, r)
	case err != nil:
		h.refuse(w, r, err)
	default:
		h.finish(w, r, done{web.ImportedURL(r.Context(), plan), "Imported " + web.Count(len(plan.Documents), "document") + "."}, nil)
	}
}
