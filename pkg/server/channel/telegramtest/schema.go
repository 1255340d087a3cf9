package telegramtest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A shape gives the type of each field. A name that ends in ! is required.
type shape map[string]string

// methods are those that Palyra calls, with the arguments that make sense for it.
var methods = map[string]shape{
	"getMe":      {},
	"getUpdates": {"offset": "Integer", "limit": "Integer", "timeout": "Integer", "allowed_updates": "[]String"},
	"sendMessage": {
		"chat_id!": "Integer", "message_thread_id": "Integer", "text!": "String", "entities": "[]MessageEntity",
		"link_preview_options": "LinkPreviewOptions", "reply_markup": "InlineKeyboardMarkup",
	},
	"sendMessageDraft": {
		"chat_id!": "Integer", "message_thread_id": "Integer", "draft_id!": "Integer", "text": "String", "entities": "[]MessageEntity",
	},
	"sendChatAction":         {"chat_id!": "Integer", "message_thread_id": "Integer", "action!": "String"},
	"sendPhoto":              {"chat_id!": "Integer", "message_thread_id": "Integer", "photo!": "InputFile", "reply_markup": "InlineKeyboardMarkup"},
	"sendDocument":           {"chat_id!": "Integer", "message_thread_id": "Integer", "document!": "InputFile", "reply_markup": "InlineKeyboardMarkup"},
	"editMessageReplyMarkup": {"chat_id": "Integer", "message_id": "Integer", "reply_markup": "InlineKeyboardMarkup"},
	"answerCallbackQuery":    {"callback_query_id!": "String", "text": "String", "show_alert": "Boolean"},
	"getFile":                {"file_id!": "String"},
	"setMyCommands":          {"commands!": "[]BotCommand"},
}

var types = map[string]shape{
	"MessageEntity":        {"type!": "String", "offset!": "Integer", "length!": "Integer", "url": "String", "language": "String"},
	"LinkPreviewOptions":   {"is_disabled": "Boolean"},
	"InlineKeyboardMarkup": {"inline_keyboard!": "[][]InlineKeyboardButton"},
	"InlineKeyboardButton": {"text!": "String", "url": "String", "callback_data": "String"},
	"BotCommand":           {"command!": "String", "description!": "String"},
}

func checkObject(at string, want shape, got Object) error {
	rest := maps.Clone(got)
	for field, kind := range want {
		name, required := strings.CutSuffix(field, "!")
		value, given := rest[name]
		delete(rest, name)
		if !given && required {
			return mistake("%s lacks %s", at, name)
		}
		if !given {
			continue
		}
		if err := checkValue(at+"."+name, kind, value); err != nil {
			return err
		}
	}
	if len(rest) > 0 {
		return mistake("%s has no %v", at, slices.Sorted(maps.Keys(rest)))
	}
	return nil
}

func checkValue(at, kind string, value any) error {
	fits := false
	switch v := value.(type) {
	case []any:
		var of string
		of, fits = strings.CutPrefix(kind, "[]")
		for _, item := range v {
			if err := checkValue(at+"[]", of, item); err != nil {
				return err
			}
		}
	case Object:
		if want, known := types[kind]; known {
			return checkObject(at, want, v)
		}
	case json.Number:
		_, err := v.Int64()
		fits = kind == "Integer" && err == nil
	case string:
		fits = kind == "String"
	case bool:
		fits = kind == "Boolean"
	case upload:
		fits = kind == "InputFile"
	}
	if !fits {
		return mistake("%s must be %s, and is %.100v", at, kind, value)
	}
	return nil
}
