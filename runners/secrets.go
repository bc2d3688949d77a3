package runners

import (
	"maps"
	"os"
	"slices"

	"qabot/internal/redact"
	"qabot/internal/workspace"
	"qabot/templates"
)

// Secrets returns the values of all the secrets that a registry declares.
func Secrets(registry *workspace.Registry) []string {
	var values []string
	for _, name := range secretNames(registry) {
		values = append(values, os.Getenv(name))
	}
	return values
}

// CheckSecrets returns a finding if a declared secret has a value that masking cannot hide.
func CheckSecrets(registry *workspace.Registry) error {
	for _, name := range secretNames(registry) {
		if !redact.CanHide(os.Getenv(name)) {
			return templates.Finding("short_secret", templates.Values{"Name": name, "Least": redact.MinSecret, "File": workspace.RegistryFile})
		}
	}
	return nil
}

func secretNames(registry *workspace.Registry) (names []string) {
	if registry == nil {
		return nil
	}
	for _, runner := range slices.Sorted(maps.Keys(registry.Runners)) {
		names = append(names, registry.Runners[runner].Secrets...)
	}
	return names
}
