"""Results for the user: evaluation summaries, the HTML report and the prediction columns."""
