package runners

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"qabot/internal/markdown"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

const (
	// maxDocument is far above any script or test plan that people read.
	maxDocument = 1 << 20
	// maxDocuments bounds the files taken from a case's folder, and from its links.
	maxDocuments = 50
	// maxLinkList bounds the text that is searched for links.
	maxLinkList = 64 << 10
	// sharerPrefix and a case's id are the folder of that case's documents, until a shared attempt is divided.
	sharerPrefix = "0-"
)

// saveDocuments copies the case's documents, what they link to, and its scripts, as far as git tracks them.
func (e *evidenceWriter) saveDocuments(c command) error {
	var err error
	if len(e.job.Sharers) == 0 {
		err = e.saveFolder(e.job.Case, "", c.script)
	}
	for _, id := range e.job.Sharers {
		err = errors.Join(err, e.saveFolder(id, sharerPrefix+string(id)+"/", c.script))
	}
	if c.source != nil && e.local.tracked.has(c.script) {
		name := scriptPrefix + path.Base(c.script)
		if !isSource(name) {
			name += ".txt"
		}
		err = errors.Join(err, e.saveText(name, c.script, c.source))
	}
	return err
}

// saveFolder copies what lies in a case's own folder, under names that start with into. It leaves out the case's script.
func (e *evidenceWriter) saveFolder(id qa.CaseID, into, script string) (err error) {
	folder, saved := workspace.CaseDir+"/"+string(id), 0
	names := e.local.tracked.in(folder) // which saves reading the folder
	if len(names) == 0 {
		names = listFolder(e.local.checkout, folder)
	}
	for _, name := range names {
		file := folder + "/" + name
		if name[0] == '.' || file == script || saved == maxDocuments || !e.local.tracked.has(file) {
			continue
		}
		switch {
		case file == workspace.RelatedDocs(id):
			err = errors.Join(err, e.saveDocument(into+relatedPrefix+name, file), e.saveLinked(file, into))
		case strings.EqualFold(path.Ext(name), ".md"):
			err = errors.Join(err, e.saveDocument(into+documentPrefix+name, file))
		case isSource(name):
			err = errors.Join(err, e.saveDocument(into+scriptPrefix+name, file))
		default:
			continue
		}
		saved++
	}
	return err
}

func (e *evidenceWriter) saveDocument(name, file string) error {
	data, err := readStart(e.local.checkout, file, maxDocument)
	if err != nil {
		e.drop("unreadable", file, values{"Err": qa.WithoutPath(err)})
		return nil
	}
	return e.saveText(name, file, data)
}

func (e *evidenceWriter) saveText(name, file string, data []byte) error {
	if len(data) == maxDocument {
		e.drop("large_document", file, nil)
		return nil
	}
	_, err := e.saveCopy(name, file, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	return err
}

// saveLinked copies the files in the checkout that a list of related documents links to.
func (e *evidenceWriter) saveLinked(list, into string) (err error) {
	source, _ := readStart(e.local.checkout, list, maxLinkList) // saveDocument has reported any trouble
	files := linkedFiles(source, path.Dir(list))
	for _, file := range files[:min(len(files), maxDocuments)] {
		switch info, missing := e.local.checkout.Stat(file); {
		case missing != nil || info.IsDir() || e.local.isPrivate(file):
		case !e.local.tracked.has(file):
			e.drop("untracked", file, nil)
		default:
			err = errors.Join(err, e.saveDocument(into+relatedPrefix+"related/"+file, file))
		}
	}
	return err
}

// linkedFiles returns the paths, from the checkout's root, that a document in folder links to.
func linkedFiles(source []byte, folder string) []string {
	if markdown.TooDeep(string(source)) > 0 {
		return nil
	}
	var files []string
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		link, ok := node.(*ast.Link)
		if !ok {
			return ast.WalkContinue, nil
		}
		if to, err := url.Parse(string(link.Destination)); err == nil && to.Scheme == "" && to.Host == "" && to.Path != "" {
			if path.IsAbs(to.Path) {
				files = append(files, path.Clean(to.Path)[1:])
			} else {
				files = append(files, path.Join(folder, to.Path))
			}
		}
		return ast.WalkContinue, nil
	})
	slices.Sort(files)
	return slices.Compact(files)
}
