package ansible

import (
	"encoding/json"
	"path/filepath"
)

// passwordsFolder, in the node set's lasting folder, has what the password lookup made outside inventory_dir.
const passwordsFolder = ".rollcall-passwords"

// passwordPlaces tells rollcall_passwords.py which files to keep, and where.
type passwordPlaces struct {
	Checkout string `json:"checkout"`
	Copies   string `json:"copies"`
	// Lasting are the folders whose files are kept anyway.
	Lasting []string `json:"lasting"`
}

// addPasswordPlaces returns the variable that holds them.
func (s *stage) addPasswordPlaces() string {
	lasting := filepath.Dir(s.inventoryLink)
	places := passwordPlaces{Checkout: s.path(s.name, "project"), Copies: filepath.Join(lasting, passwordsFolder), Lasting: []string{lasting}}
	if s.inventoryDir != nil {
		places.Lasting = append(places.Lasting, s.path(s.inventoryDir.folder))
	}
	encoded, _ := json.Marshal(places) // texts always encode
	return "ROLLCALL_PASSWORDS=" + string(encoded)
}
