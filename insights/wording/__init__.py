"""Has a chat model word the labels and summaries of themes, if the operator has set one up."""
